"""Registers the built-in models, presets, encoders and metrics."""

from collections.abc import Callable

from seqdis.core import Component, hookimpl
from seqdis.seqvae.disentanglement import components as disentanglement
from seqdis.seqvae.encoders import components as encoders
from seqdis.seqvae.factors import components as factors
from seqdis.seqvae.metrics import components as metrics
from seqdis.seqvae.papers.favae import components as favae
from seqdis.seqvae.papers.hqa import components as hqa
from seqdis.seqvae.papers.mocogan import components as mocogan
from seqdis.seqvae.papers.pdvae import components as pdvae_paper
from seqdis.seqvae.papers.tdvae import components as tdvae
from seqdis.seqvae.pdvae import components as pdvae
from seqdis.seqvae.policies.features import components as policy_features
from seqdis.seqvae.stored import components as stored

_FAMILIES = (
    *(pdvae, tdvae, pdvae_paper, encoders, policy_features, metrics),
    *(factors, favae, disentanglement, hqa, mocogan, stored),
)


@hookimpl
def seqdis_register(register: Callable[[Component], None]) -> None:
    for family in _FAMILIES:
        for component in family.COMPONENTS:
            register(component)
