"""The simulators that may be missing, and how to install each."""

from importlib import metadata
from typing import NamedTuple


class Simulator(NamedTuple):
    name: str
    module: str
    packages: tuple[str, ...]  # any of which provides the module
    tasks: tuple[str, ...]  # the built-in ones that need it
    remedy: str

    def installed(self) -> str:
        """The package that provides it here, or nothing."""
        return next((name for name in self.packages if any(metadata.distributions(name=name))), "")


SIMULATORS = (
    Simulator(
        "Box2D",
        "Box2D",
        ("box2d", "box2d-py"),
        ("lunarlander",),
        "In gairl's folder: pip install '.[box2d]' (it may need SWIG and a C++ compiler)",
    ),
    Simulator("MuJoCo", "mujoco", ("mujoco",), ("double-pendulum",), "Run: pip install mujoco"),
    Simulator(
        "PyBullet",
        "pybullet",
        ("pybullet",),
        ("hopper", "halfcheetah"),
        "In gairl's folder: pip install '.[bullet]' (it may need a C++ compiler)",
    ),
)


def missing_simulator(error: BaseException | None) -> Simulator | None:
    """The simulator whose absence caused an error, if one did."""
    while error is not None:
        if isinstance(error, ModuleNotFoundError):
            for simulator in SIMULATORS:
                if error.name in (simulator.module, f"{simulator.module}_envs_gymnasium"):
                    return simulator
        error = error.__cause__
    return None
