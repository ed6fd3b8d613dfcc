"""Sequence VAEs, their presets and their metrics. Most are reached through the registry."""

from typing import TYPE_CHECKING

from seqdis.core.lazy import lazy_exports

if TYPE_CHECKING:
    from seqdis.seqvae.policies.segmenter import Segmenter

__all__ = ["Segmenter"]

__getattr__ = lazy_exports(__name__, {"policies.segmenter": ("Segmenter",)})
