"""Simulators that the benchmarks install on first use, each into a folder of its own.

Meta-World and Gymnasium-Robotics need an older MuJoCo than gairl's, so a run that uses one has
that folder first on its path, and the installed packages stay as they are.
"""

import os
import subprocess
import sys
import zlib
from pathlib import Path

from filelock import FileLock
from pages import CACHE, ROOT

OVERLAYS = {
    "farama": [
        "metaworld==3.1.2",
        "gymnasium-robotics==1.4.2",
        "mujoco==3.3.0",
        "pettingzoo==1.28.0",
        "scipy==1.15.3",  # Meta-World converts rotations at every step, which later ones do slowly.
    ],
    "panda": ["panda-gym==3.0.7"],
    "pictures": ["highway-env==1.12.2", "minigrid==3.4.0", "pandas==3.1.2"],
    "dm_control": [
        *("dm-control==1.0.54", "dm-env==2.0", "dm-tree==0.1.10", "shimmy==2.1.0"),
        *("attrs==26.2.0", "labmaze==1.0.6", "lxml==6.2.1", "pyparsing==3.3.4"),
        *("tqdm==4.70.2", "wrapt==2.5.2"),
        # The peers' environments have no MuJoCo of their own.
        *("mujoco==4.2.0", "mujoco-core==4.2.0", "absl-py==2.5.1", "lazy-importer==0.1.0"),
        *("glfw==2.11.1", "pyopengl==4.0.0", "imageio==2.39.0", "packaging==26.4"),
    ],
}


def environment_with(overlay: str | None) -> dict[str, str]:
    """The variables for a process that imports that overlay, if any, and this checkout's gairl."""
    folders = [_installed(overlay), ROOT] if overlay else [ROOT]
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders)), "MUJOCO_GL": "disable"}


def _installed(overlay: str) -> Path:
    packages = OVERLAYS[overlay]
    version = zlib.crc32(repr((packages, sys.version_info[:2])).encode())
    folder = CACHE / "overlays" / f"{overlay}-{version:08x}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (complete := folder / "complete").exists():
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--no-deps"]
            subprocess.run([*pip, "--upgrade", "--target", folder, *packages], check=True)
            complete.touch()
    return folder
