"""Set up a virtual environment beside the checkout, then run the demo or the tests.

    python3 scripts/run.py demo [--out DIR]
    python3 scripts/run.py test [pytest options]

It needs only Python 3.11 or later. On Debian and Ubuntu it also installs the system libraries that
Qt needs, with sudo unless run as root.
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
# The release that the project is tested with.
TORCH = "torch==2.13.0"
QT_LIBRARIES = """
    libgl1 libgl1-mesa-dri libglx-mesa0 libegl1 libdbus-1-3 libfontconfig1 fonts-dejavu-core
    libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0
    libxcb-render-util0 libxcb-shape0 libxcb-xinerama0 libglib2.0-0
"""


def install_system_packages(names: list[str]) -> None:
    if not shutil.which("apt-get"):
        return
    # Asking apt, not dpkg, also finds a package that a newer release has renamed.
    plan = subprocess.run(
        ["apt-get", "--simulate", "--no-upgrade", "install", *names], capture_output=True, text=True
    )
    if plan.returncode or "\nInst " in plan.stdout:
        apt = ["sudo"] * (os.geteuid() != 0) + ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]
        subprocess.run([*apt, "update", "-qq"], check=True)
        subprocess.run([*apt, "install", "-y", "-qq", "--no-upgrade", *names], check=True)


def place_manifest() -> None:
    """Git on Windows may check the link out as a line of text, and an sdist leaves it out."""
    link = ROOT / "src" / "napari_pathseg" / "napari.yaml"
    if not link.is_symlink():
        shutil.copyfile(ROOT / "napari.yaml", link)


def install_project(extra: str) -> None:
    """Install into the environment, unless it already matches pyproject.toml."""
    stamp, wanted = ENVIRONMENT / f"installed-{extra}", (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}. The first time takes a few minutes.", flush=True)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    pip = [PROGRAMS / "python", "-m", "pip", "install", "--quiet"]
    subprocess.run([*pip, TORCH], check=True)
    subprocess.run([*pip, "--editable", f"{ROOT}[{extra}]"], check=True)
    stamp.write_bytes(wanted)


def main() -> int:
    task, *arguments = sys.argv[1:] or [""]
    if task not in ("demo", "test") or sys.version_info < (3, 11):
        print(__doc__, file=sys.stderr)
        return 2
    virtual_screen = task == "test" and sys.platform == "linux" and not os.environ.get("DISPLAY")
    install_system_packages(QT_LIBRARIES.split() + ["xvfb", "xauth"] * virtual_screen)
    place_manifest()
    install_project("all" if task == "demo" else "test")
    if task == "demo":
        return subprocess.call([PROGRAMS / "pathseg", "demo", *arguments])
    screen = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1440x900x24"]
    tests = [PROGRAMS / "python", "-m", "pytest", *arguments]
    return subprocess.call(screen * virtual_screen + tests, cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main())
