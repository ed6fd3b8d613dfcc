"""Telling the weights of a first-release run from others, and giving them their route."""

from collections.abc import MutableMapping
from functools import partial

from torch import Tensor

from seqdis.core import DataDescription
from seqdis.seqvae.legacy_policies.route import ScoutRoute
from seqdis.seqvae.legacy_policies.scout import Scout
from seqdis.seqvae.legacy_policies.switching import Switching
from seqdis.seqvae.pdvae.model import PDVAE


def accept_stored_scout(
    model: PDVAE,
    description: DataDescription,
    policies: int | None,
    duration: float | None,
    dynamics_evidence: float,
) -> None:
    """Let the model change its route when it loads the weights of a scout."""
    model.register_load_state_dict_pre_hook(
        partial(_adapt, description, policies, duration, dynamics_evidence)
    )


def _adapt(
    description: DataDescription,
    policies: int | None,
    duration: float | None,
    dynamics_evidence: float,
    model: PDVAE,
    state: MutableMapping[str, Tensor],
    prefix: str,
    *_: object,
) -> None:
    route = f"{prefix}route."
    if (means := state.get(f"{route}scout.means")) is None:
        return
    # Until its first stage ended, a scout held only the features, which are still the same.
    if description.kind == "video" and not (
        means.any() or state[f"{route}scout.signal.offset"].any()
    ):
        stored = {name: state.pop(name) for name in list(state) if name.startswith(route)}
        for name, fresh in model.route.state_dict(prefix=route).items():
            earlier = name.replace("finder.features.", "scout.signal.")
            state[name] = fresh if name == earlier else stored.get(earlier, fresh)
        return
    scout = Scout(description, policies)
    switching = Switching(scout.policies, duration)
    model.route = ScoutRoute(scout, switching, dynamics_evidence).to(model.jump_codes.device)
