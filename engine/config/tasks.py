"""The built-in tasks: their simulators, budgets and the names of what they observe."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Task:
    name: str
    env_id: str
    steps: int = 500_000
    labels: int = 200
    ddpg_steps: int = 250_000  # in place of `steps`, since that learner needs fewer
    helpful_sign: int = 1  # of the constant reward that the control of that name is paid
    step_seconds: float | None = None  # where the environment does not say
    observation_names: tuple[str, ...] = ()

    @property
    def built_in(self) -> bool:
        return self.name in TASKS

    @property
    def module(self) -> str:
        """What Gymnasium imports to register it, or nothing."""
        return self.env_id.rpartition(":")[0]

    @property
    def own_module(self) -> bool:
        """Whether making it runs code that the user, not this program, named."""
        return bool(self.module) and not self.built_in


def _walker_names(joints: tuple[str, ...], feet: tuple[str, ...]) -> tuple[str, ...]:
    return (
        *("height", "heading sine", "heading cosine"),
        *("forward speed", "sideways speed", "vertical speed", "roll", "pitch"),
        *(f"{joint} {quantity}" for joint in joints for quantity in ("angle", "speed")),
        *(f"{foot} contact" for foot in feet),
    )


_BACK_LEG = ("back thigh", "back shin", "back foot")
_FRONT_LEG = ("front thigh", "front shin", "front foot")

TASKS = {
    task.name: task
    for task in (
        Task(
            "cartpole",
            "CartPole-v1",
            steps=200_000,
            labels=150,
            observation_names=("cart position", "cart speed", "pole tilt", "pole spin"),
        ),
        Task(
            "mountaincar",
            "MountainCar-v0",
            steps=300_000,
            labels=150,
            helpful_sign=-1,
            observation_names=("position", "speed"),
        ),
        Task(
            "lunarlander",
            "LunarLander-v3",
            steps=600_000,
            labels=200,
            observation_names=(
                *("offset from the pad", "height", "sideways speed", "vertical speed"),
                *("tilt", "spin", "left leg contact", "right leg contact"),
            ),
        ),
        Task(
            "double-pendulum",
            "InvertedDoublePendulum-v4",
            steps=300_000,
            labels=200,
            ddpg_steps=100_000,
            observation_names=(
                *("cart position", "lower tilt sine", "upper bend sine"),
                *("lower tilt cosine", "upper bend cosine"),
                *("cart speed", "lower spin", "upper spin"),
                *("force on the cart", "force on the lower hinge", "force on the upper hinge"),
            ),
        ),
        Task(
            "hopper",
            "pybullet_envs_gymnasium:HopperBulletEnv-v0",
            steps=1_500_000,
            labels=300,
            ddpg_steps=500_000,
            step_seconds=0.0165,
            observation_names=_walker_names(("thigh", "leg", "foot"), ("foot",)),
        ),
        Task(
            "halfcheetah",
            "pybullet_envs_gymnasium:HalfCheetahBulletEnv-v0",
            steps=1_500_000,
            labels=300,
            ddpg_steps=500_000,
            step_seconds=0.0165,
            observation_names=_walker_names(
                (*_BACK_LEG, *_FRONT_LEG), (*_FRONT_LEG[::-1], *_BACK_LEG[::-1])
            ),
        ),
    )
}


def find_task(name: str) -> Task:
    """A built-in task by its name or its Gymnasium id. Anything else is taken for an id."""
    for task in TASKS.values():
        if name.lower() == task.name or name in (task.env_id, task.env_id.rpartition(":")[2]):
            return task
    return Task(name, name)
