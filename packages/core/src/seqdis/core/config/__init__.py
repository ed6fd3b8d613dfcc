"""Options, presets, and how settings become the config of a run."""
