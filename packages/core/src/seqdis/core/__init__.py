"""Train and load runs, and the protocols that plugins meet."""

import lazy_loader

# The names in __init__.pyi are imported at first use, so that --help does not import torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
