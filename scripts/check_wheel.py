"""Check that the wheel in a folder is fit for the napari hub.

python scripts/check_wheel.py dist
"""

import email
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MOST_BYTES = 20_000_000


def problems(wheel: Path) -> list[str]:
    with zipfile.ZipFile(wheel) as archive:
        held = {name: archive.read(name) for name in archive.namelist()}
    package = ROOT / "src" / "napari_pathseg"
    wanted = {"napari.yaml": ROOT / "napari.yaml"} | {
        file.relative_to(package).as_posix(): file
        for file in (*package.glob("weights/*"), package / "metrics" / "report.html")
    }
    found = [
        f"its {name} is missing or is not {file}"
        for name, file in wanted.items()
        if held.get(f"napari_pathseg/{name}") != file.read_bytes()
    ]
    (metadata,) = (content for name, content in held.items() if name.endswith("-info/METADATA"))
    if "Framework :: napari" not in email.message_from_bytes(metadata).get_all("Classifier", []):
        found.append("it lacks the classifier by which the hub finds plugins")
    if wheel.stat().st_size >= MOST_BYTES:
        found.append(f"it has {wheel.stat().st_size:,} bytes, and the limit is {MOST_BYTES:,}")
    return found


if __name__ == "__main__":
    (wheel,) = Path(sys.argv[1]).glob("*.whl")
    if found := problems(wheel):
        sys.exit(f"{wheel.name}: {'; '.join(found)}.")
    print(f"{wheel.name} has {wheel.stat().st_size / 1e6:.1f} MB, with the manifest and weights.")
