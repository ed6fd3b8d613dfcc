"""Sequence VAEs, their presets and their metrics. Most are reached through the registry."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
