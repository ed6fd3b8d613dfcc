"""From a config and a description of the data to a PDVAE."""

from attrs import evolve

from seqdis.core import DataDescription, InputError, Registry
from seqdis.seqvae.pdvae.actions import FrameActions
from seqdis.seqvae.pdvae.config import PDVAEConfig
from seqdis.seqvae.pdvae.exact import ExactRoute
from seqdis.seqvae.pdvae.model import PDVAE
from seqdis.seqvae.pdvae.scout import Scout
from seqdis.seqvae.tdvae.build import build_networks, fit_recipe


def build_pdvae(config: PDVAEConfig, description: DataDescription, registry: Registry) -> PDVAE:
    recipe = evolve(fit_recipe(config, description), siamese_weight=config.siamese_weight)
    if config.policies > description.sequences:
        raise InputError(
            f"{config.policies} policies cannot be found in {description.sequences} training "
            "sequences. Lower --policies, or bring more data."
        )
    networks = build_networks(config, description, registry)
    scout = Scout(FrameActions(description), window=recipe.window, steps=config.scout_steps)
    return PDVAE(networks, recipe, ExactRoute(config.policies, scout))
