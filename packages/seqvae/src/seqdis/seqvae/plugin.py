"""Registers the built-in models, presets, encoders and metrics."""

from collections.abc import Callable

from seqdis.core import Component, hookimpl
from seqdis.seqvae.encoders import components as encoders
from seqdis.seqvae.favae import components as favae
from seqdis.seqvae.pdvae import components as pdvae
from seqdis.seqvae.policy_metrics import components as policy_metrics
from seqdis.seqvae.tdvae import components as tdvae


@hookimpl
def seqdis_register(register: Callable[[Component], None]) -> None:
    for family in (pdvae, tdvae, encoders, policy_metrics, favae):
        for component in family.COMPONENTS:
            register(component)
