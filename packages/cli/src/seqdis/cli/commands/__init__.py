"""One command in each module, as a function or Typer group called `command`.

These modules are imported for `--help`, so they import torch only inside functions.
"""
