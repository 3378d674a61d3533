"""Loading torch."""

import importlib
import sys
from types import ModuleType


def import_torch() -> ModuleType:
    """Import torch, explaining the failure that Windows gives when Qt was loaded first."""
    try:
        return importlib.import_module("torch")
    except OSError as error:
        if sys.platform != "win32":
            raise
        raise ImportError(
            "torch could not load its DLLs, which happens on Windows when Qt is loaded first. "
            'Start napari with: python -c "import torch, napari; napari.Viewer(); napari.run()"'
        ) from error
