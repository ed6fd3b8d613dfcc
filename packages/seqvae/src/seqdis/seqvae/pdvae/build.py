"""From a config and a description of the data to a PDVAE."""

import torch
from attrs import evolve

from seqdis.core import DataDescription, InputError, Model, Registry
from seqdis.core.compute.devices import seeded
from seqdis.seqvae.generators.followed_subject.follower import Follower
from seqdis.seqvae.generators.followed_subject.view import SubjectView
from seqdis.seqvae.generators.transition.view import SeriesView
from seqdis.seqvae.papers.pdvae.build import build_quantised_route
from seqdis.seqvae.papers.pdvae.model import PDVAE
from seqdis.seqvae.papers.tdvae.build import build_networks, fit_recipe
from seqdis.seqvae.pdvae.config import PDVAEConfig, QuantisedPDVAEConfig
from seqdis.seqvae.pdvae.discovered import DiscoveredRoute
from seqdis.seqvae.pdvae.finder import finder_options
from seqdis.seqvae.pdvae.sampled import SampledPDVAE
from seqdis.seqvae.pdvae.video import VideoPDVAE
from seqdis.seqvae.policies.features.build import build_features
from seqdis.seqvae.policies.features.subject import Subject
from seqdis.seqvae.policies.finder_model import FinderModel


def build_pdvae(
    config: PDVAEConfig,
    description: DataDescription,
    registry: Registry,
    kind: type[FinderModel] = FinderModel,
) -> Model:
    recipe = evolve(fit_recipe(config, description), siamese_weight=config.siamese_weight)
    finder = build_finder(config, description, registry, kind, recipe.window)
    # The generator draws from a stream of its own, so its options cannot change the policies.
    with seeded(int(torch.randint(2**31, ())), torch.device("cpu")):
        if not config.samples(description.kind):
            networks = build_networks(config, description, registry)
            return PDVAE(networks, recipe, DiscoveredRoute(finder))
        width = config.transition_width
        if isinstance(finder.features, Subject):
            view = SubjectView(description, finder.features.follower)
            return SampledPDVAE(finder, view, width=width)
        if description.kind == "video":
            return VideoPDVAE(finder, resolution=config.resolution, width=max(2, width // 2))
        return SampledPDVAE(finder, SeriesView(description, config.linear_lags), width=width)


def build_finder(
    config: PDVAEConfig,
    description: DataDescription,
    registry: Registry,
    kind: type[FinderModel],
    window: int,
) -> FinderModel:
    follower = build_follower(config, description)
    return kind(
        Subject(follower)
        if follower
        else build_features(config.policy_features, description, registry),
        description,
        feature_steps=config.scout_steps,
        window=window,
        **finder_options(config, description),
    )


def build_follower(config: PDVAEConfig, description: DataDescription) -> Follower | None:
    if not config.follows:
        return None
    flag = "--ignore direction" if config.ignore else "--follow"
    if description.kind != "video":
        raise InputError(f"{flag} is for video. Poses lose their place and heading by --align.")
    if config.policy_features:
        raise InputError(
            f"{flag} has policy features of its own. "
            "Leave out model.policy_features, or add --no-follow."
        )
    return Follower(description, mirrors=config.ignore == "direction")


def build_quantised_pdvae(
    config: QuantisedPDVAEConfig, description: DataDescription, registry: Registry
) -> PDVAE:
    recipe = evolve(fit_recipe(config, description), siamese_weight=config.siamese_weight)
    route = build_quantised_route(config, description, registry)
    return PDVAE(build_networks(config, description, registry, config.code_size), recipe, route)
