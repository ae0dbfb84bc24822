"""Robust score matching for graphical models."""

import lazy_loader

# The public names are listed in __init__.pyi. Each module loads when one of its names is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
