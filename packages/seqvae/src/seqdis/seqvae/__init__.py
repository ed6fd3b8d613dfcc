"""Sequence VAEs, their presets and their metrics. They are reached through the registry."""

__all__: list[str] = []
