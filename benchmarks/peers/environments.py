"""The peers, each installed in an environment of its own: imitation needs an old Gymnasium."""

import subprocess
import venv
from importlib import metadata
from pathlib import Path

from filelock import FileLock
from pages import CACHE

FOLDER = CACHE / "peers"
PACKAGES = {
    "sb3": [
        "stable-baselines3~=2.9.0",
        "sb3-contrib~=2.9.0",
        "sbx-rl",
        f"gymnasium=={metadata.version('gymnasium')}",
        "pybullet-envs-gymnasium~=0.6.0",
    ],
    "imitation": ["imitation==1.0.1", "sb3-contrib~=2.2.1", "msgspec"],
}


def python_of(peer: str) -> Path:
    """The interpreter of a peer's environment, which is made on first use."""
    folder = FOLDER / peer
    python, complete = folder / "bin" / "python", folder / "complete"
    FOLDER.mkdir(parents=True, exist_ok=True)
    with FileLock(FOLDER / f"{peer}.lock"):
        if not complete.exists() or complete.read_text() != str(PACKAGES[peer]):
            venv.create(folder, with_pip=True)
            torch = f"torch=={metadata.version('torch').partition('+')[0]}"  # the same as gairl's
            for packages in ([torch], [*PACKAGES[peer], "box2d", "pygame-ce"]):
                install = [python, "-m", "pip", "install", "--quiet", "--no-compile", *packages]
                subprocess.run(install, check=True)
            complete.write_text(str(PACKAGES[peer]))
    return python
