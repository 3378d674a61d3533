"""A full disk and a read-only folder, as the system itself reports them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Needs Linux's limits and rights")

WRITES = ["result", "weights", "geojson", "labels", "table", "report", "superpixels", "evaluate"]
WRITER = """
import contextlib, ctypes, io, json, os, resource, sys
from pathlib import Path
import PIL.Image, scenes, napari_pathseg as ps
from napari_pathseg.cli.main import main
from napari_pathseg.io.exports import write_table
from napari_pathseg.io.label_tiff import write_labels

os.chdir(sys.argv[1])
scene = scenes.discs()
PIL.Image.fromarray(scene.image).save("a.png")
PIL.Image.fromarray(scene.truth).save("b.png")
scores = ps.evaluate_segmentation(scene.truth, scene.truth)
report = ps.evaluate_folders("b.png", "b.png")
writes = {
    "result": lambda n: scores.save("out/a.eval.pathseg"),
    "weights": lambda n: ps.VesselModel.of(None).save("out/a.safetensors"),
    "geojson": lambda n: ps.Annotations.from_labels(scene.truth).save("out/a.geojson"),
    "labels": lambda n: write_labels("out/b.tif", scene.truth, None),
    "table": lambda n: write_table("out/a.csv", report.summary),
    "report": lambda n: report.write("out/api", overwrite=True),
    "superpixels": lambda n: main(f"superpixels a.png --out out --n-superpixels 2{n}".split()),
    "evaluate": lambda n: main(f"evaluate b.png --truth b.png --out out --tolerance {n}".split()),
}

def files():
    return {file: file.read_bytes() for file in Path("out").rglob("*") if file.is_file()}

def attempts():
    found = {}
    for name, write in writes.items():
        said = io.StringIO()
        with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
            try:
                status = write(2)
            except ps.InputError as error:
                status = said.write(str(error))
        found[name] = {"failed": bool(status), "said": said.getvalue(), "kept": files() == before}
    return found

Path("out").mkdir()
assert not any(write(1) for write in writes.values())
before, usual = files(), resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (100, usual[1]))
found = {"File too large": attempts()}
resource.setrlimit(resource.RLIMIT_FSIZE, usual)
# Root may write anywhere, until it gives up its capabilities.
assert ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()) == 0
for problem, chosen in {"Permission denied": Path.is_dir, "write-protected": Path.is_file}.items():
    modes = {each: each.stat().st_mode for each in Path().glob("out/**/*") if chosen(each)}
    modes |= {Path("out"): 0o755} if chosen(Path("out")) else {}
    for each in modes:
        each.chmod(0o555)
    found[problem] = attempts()
    for each, mode in modes.items():
        each.chmod(mode)
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    command = [sys.executable, "-c", WRITER, tmp_path_factory.mktemp("writes")]
    said = subprocess.check_output(command, cwd=Path(__file__).parent, timeout=300)
    return json.loads(said.splitlines()[-1])


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("problem", ["File too large", "Permission denied", "write-protected"])
def test_it_says_why_and_changes_no_file(found, problem, write):
    attempt = found[problem][write]
    assert attempt["failed"]
    assert problem in attempt["said"]
    assert attempt["kept"]
