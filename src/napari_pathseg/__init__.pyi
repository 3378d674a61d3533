from .core.errors import Cancelled, InputError
from .core.image import Image
from .core.progress import Monitor, watching
from .io.files import read_image, read_mask
from .io.inputs import as_image
from .loading import load
from .plugin.show import show
from .selftrain.model import SelfTrainModel
from .selftrain.result import SelfTrainResult, SelfTrainResults
from .selftrain.trainer import SelfTrainer, self_train

__all__ = [
    "Cancelled",
    "Image",
    "InputError",
    "Monitor",
    "SelfTrainModel",
    "SelfTrainResult",
    "SelfTrainResults",
    "SelfTrainer",
    "as_image",
    "load",
    "read_image",
    "read_mask",
    "self_train",
    "show",
    "watching",
]
