"""Registers the built-in models, presets, encoders and metrics."""

from collections.abc import Callable

from seqdis.core import Component, hookimpl
from seqdis.seqvae.encoders import components as encoders
from seqdis.seqvae.favae import components as favae
from seqdis.seqvae.frechet import components as frechet
from seqdis.seqvae.hqa import components as hqa
from seqdis.seqvae.mocogan import components as mocogan
from seqdis.seqvae.pdvae import components as pdvae
from seqdis.seqvae.pdvae_paper import components as pdvae_paper
from seqdis.seqvae.policy_features import components as policy_features
from seqdis.seqvae.policy_metrics import components as policy_metrics
from seqdis.seqvae.stored import components as stored
from seqdis.seqvae.tdvae import components as tdvae

_FAMILIES = (
    *(pdvae, tdvae, pdvae_paper, encoders, policy_features, policy_metrics),
    *(favae, hqa, mocogan, frechet, stored),
)


@hookimpl
def seqdis_register(register: Callable[[Component], None]) -> None:
    for family in _FAMILIES:
        for component in family.COMPONENTS:
            register(component)
