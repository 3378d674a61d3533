"""What was made from each input and how, so that a rerun knows what is left to do."""

import json
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from napari_pathseg.core.errors import InputError
from napari_pathseg.core.files import make_folder, replacing

RECORDS, EARLIER = "records", "earlier"


@dataclass(frozen=True)
class Record:
    """One input's JSON file. It is written before the outputs, and again with the table's rows."""

    path: Path

    def read(self) -> dict[str, Any]:
        """Empty if there is none that can be read."""
        try:
            content = json.loads(self.path.read_bytes())
        except (OSError, ValueError):
            return {}
        return content if isinstance(content, dict) else {}

    def write(self, content: dict[str, Any]) -> None:
        make_folder(self.path.parent)
        with replacing(self.path) as scratch:
            scratch.write_text(json.dumps(content, indent=1, ensure_ascii=False), "utf-8")

    def finish(self, rows: pd.DataFrame) -> None:
        table = rows.astype(object).where(rows.notna(), None).to_dict("split", index=False)
        self.write(self.read() | {"rows": table})

    @property
    def input(self) -> Path:
        return Path(self.read().get("recipe", {}).get("input", {}).get("path", ""))

    @property
    def rows(self) -> pd.DataFrame | None:
        table = self.read().get("rows")
        return table and pd.DataFrame(**table, dtype=object)


def recipe(file: Path, **how: Any) -> dict[str, Any]:
    """All that decides an input's outputs."""
    return described({"input": file, **how})


def described(how: dict[str, Any]) -> dict[str, Any]:
    """With the version, and as JSON holds it. A path stands for its file."""
    content = {"version": version("napari-pathseg"), **how}
    found: dict[str, Any] = json.loads(json.dumps(content, default=_identity))
    return found


def _identity(file: Path) -> dict[str, Any]:
    """Hashing a slide would take longer than many runs on it."""
    found: dict[str, Any] = {"path": str(file.resolve())}
    # One that has gone is reported when its turn comes.
    with suppress(OSError):
        found |= {"bytes": file.stat().st_size, "modified": file.stat().st_mtime_ns}
    return found


def require_free(outputs: list[Path], inputs: set[Path], *, may_replace: bool) -> None:
    """`inputs` are resolved."""
    for output in outputs:
        if output.resolve() in inputs:
            raise InputError(f"{output} is an input and an output. Choose another --out.")
        if output.exists() and not may_replace:
            raise InputError(
                f"{output} exists, and was made from another input or by another command. "
                "Choose another --out, or add --overwrite."
            )


def problem_of(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def earlier_folder(out: Path) -> Path:
    """Where this run keeps what it replaces."""
    return out / EARLIER / time.strftime(f"%Y-%m-%d %H.%M.%S.{time.time_ns() % 10**9}")


def keep(files: list[Path], folder: Path) -> None:
    """Copy those that exist, before they are replaced."""
    for file in filter(Path.exists, files):
        make_folder(folder)
        if not (folder / file.name).exists():
            try:
                with replacing(folder / file.name) as scratch:
                    shutil.copy2(file, scratch)
            except InputError as error:
                raise InputError(f"The earlier {file.name} could not be kept. {error}") from error


def forget(files: list[Path], folder: Path) -> None:
    """Undo `keep`. The folders go too, or raise `OSError` if they hold other copies."""
    for file in files:
        (folder / file.name).unlink(missing_ok=True)
    folder.rmdir()
    folder.parent.rmdir()
