"""The records of ``pathseg evaluate``: one for each image's scores, and one for the report."""

import base64
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from napari_pathseg.cli.records import (
    RECORDS,
    Record,
    described,
    earlier_folder,
    keep,
    problem_of,
    require_free,
)
from napari_pathseg.core.files import WriteError
from napari_pathseg.metrics.file_sets import FileSet, Item
from napari_pathseg.metrics.folders import Scored, Scoring
from napari_pathseg.metrics.report import OUTPUTS, Report


class RecordedScoring(Scoring):
    """Scores that survive a kill. A bad file costs only its own image."""

    def __init__(self, files: FileSet, out: Path, *, overwrite: bool) -> None:
        super().__init__()
        self._out, self._overwrite = out, overwrite
        self._inputs = [item._asdict() for item in files.items]
        self._outputs = [out / name for name in OUTPUTS]
        self._record = Record(out / RECORDS / "evaluate.json")
        self.earlier = earlier_folder(out)
        self.reused = 0
        before = self._record.read().get("recipe", {}).get("inputs", [])
        is_own = not {each["prediction"]["path"] for each in before}.isdisjoint(
            str(item.prediction.resolve()) for item in files.items
        )
        inputs = {each.resolve() for item in files.items for each in item if isinstance(each, Path)}
        require_free(self._outputs, inputs, may_replace=is_own or overwrite)

    def failed(self, item: Item, error: Exception) -> None:
        if isinstance(error, WriteError):
            raise error  # The next image would fare no better.
        self.problems[item] = problem_of(error)

    def scored(self, item: Item, how: dict[str, Any], score: Callable[[], Scored]) -> Scored:
        # A method's name may be any text, which a file's name may not.
        method = hashlib.sha256(item.method.encode()).hexdigest()[:8]
        record = Record(self._out / RECORDS / f"{item.image}.{method}.evaluate.json")
        wanted, found = described(item._asdict() | how), record.read()
        if not self._overwrite and found.get("recipe") == wanted and "rows" in found:
            self.reused += 1
            rows: Any = record.rows
            table = rows.where(rows.notna(), np.nan).infer_objects()
            return Scored(table, found["unit"], found["settings"], base64.b64decode(found["jpeg"]))
        new = score()
        jpeg = base64.b64encode(new.overlay).decode()
        record.write({"recipe": wanted, "unit": new.unit, "settings": new.settings, "jpeg": jpeg})
        record.finish(new.table)
        return new

    def write(self, report: Report, case_pattern: str | None) -> None:
        """Leaves a finished report of the same files and settings alone, with any edits."""
        problems = {str(file): problem for file, problem in report.failed.items()}
        how = {"kind": report.kind, "settings": report.settings, "case_pattern": case_pattern}
        files = {"inputs": self._inputs, "unpaired": report.unpaired}
        wanted = described(how | files)
        finished = {"recipe": wanted, "failed": problems}
        if not self._overwrite:
            if self._record.read() == finished and all(map(Path.exists, self._outputs)):
                return
            keep([*self._outputs, self._record.path], self.earlier)
        # First without its second half, so that after a kill the outputs are known as its own.
        self._record.write({"recipe": wanted})
        report.write(self._out, overwrite=True)
        self._record.write(finished)
