"""Segmentation of pathology and retinal images, in napari or from a script.

Use it as ``import napari_pathseg as ps``. Names load on first use, so importing costs nothing.
"""

import lazy_loader

# The names are listed in __init__.pyi, where type checkers see them too.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
