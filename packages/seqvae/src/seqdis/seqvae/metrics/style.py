"""Which latents of style are on."""

from seqdis.core import Evaluation, Findings
from seqdis.seqvae.metrics.discovery import finder_of


def measure(evaluation: Evaluation) -> Findings:
    if (finder := finder_of(evaluation)) is None or finder.style is None:
        return Findings()
    return Findings(details={"style_names": list(finder.style.names)})


def describe(found: Findings) -> Findings:
    if not (names := found.details.get("style_names")):
        return Findings()
    named = (f"{name} (z_{latent})" for latent, name in enumerate(names))
    return Findings(summary=(f"Bouts of one policy differ in style: {', '.join(named)}.",))
