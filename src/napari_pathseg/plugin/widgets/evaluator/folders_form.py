"""The controls for scoring whole folders."""

from typing import Any

from napari_pathseg.core.errors import InputError
from napari_pathseg.io.file_pairs import method_names
from napari_pathseg.plugin.forms import PathField

_FIELDS = {
    "prediction": ("Predictions", "A folder, or a pattern such as out/*.png."),
    "second": ("Second method", "Optional: other predictions, to compare side by side."),
    "truth": ("Truth", "A folder, or a pattern such as CHASE/*_1stHO.png."),
    "mask": ("Masks", "Optional: score only inside these."),
    "images": ("Images", "Optional: the pictures to draw the errors on."),
    "out": ("Report in", "A folder for the tables and the web page."),
}


class FoldersForm:
    def __init__(self) -> None:
        self._fields = {name: PathField(*words) for name, words in _FIELDS.items()}
        self.controls = {name: field.control for name, field in self._fields.items()}

    def path(self, name: str, *, required: bool = False) -> str:
        text = self._fields[name].text
        if required and not text:
            raise InputError(f"Fill in {_FIELDS[name][0]!r} under Folders.")
        return text

    def arguments(self) -> tuple[tuple[Any, str], dict[str, str]]:
        """For `evaluate_folders`."""
        predictions: Any = self.path("prediction", required=True)
        if second := self.path("second"):
            both = predictions, second
            predictions = dict(zip(method_names(both), both, strict=True))
        optional = {name: self.path(name) for name in ("mask", "images") if self.path(name)}
        return (predictions, self.path("truth", required=True)), optional
