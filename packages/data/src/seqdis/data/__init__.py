"""Datasets, readers and writers. They are reached through the registry."""

__all__: list[str] = []
