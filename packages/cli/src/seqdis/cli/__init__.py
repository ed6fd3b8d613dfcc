"""The `seqdis` command."""

__all__: list[str] = []
