"""What a method's first part leaves in its run folder, for any number of second parts."""

from dataclasses import dataclass
from typing import Self

from engine.data.rollout import Rollout
from engine.data.serialisation import State, load_state, save_state
from engine.errors import InputError
from engine.policy.frozen import Policy
from engine.runs.folder import Run


@dataclass(frozen=True)
class FirstPart:
    policy: Policy
    play: Rollout  # the newest rollout
    rewards: State  # the state of each reward source
    metrics: dict[str, float]  # those that its gate tested
    sample: State | None  # of its `PlaySample`. Early releases kept none.

    def save(self, run: Run) -> None:
        parts = {"policy": self.policy.state(), "play": self.play.state()}
        save_state(run.first_part_path, vars(self) | parts)

    @classmethod
    def load(cls, run: Run) -> Self:
        try:
            state = load_state(run.first_part_path)
        except (OSError, ValueError) as error:
            raise InputError(f"Could not read the first part of {run.folder}: {error}.") from error
        policy, play = Policy.from_state(state["policy"]), Rollout.from_state(state["play"])
        return cls(policy, play, state["rewards"], state["metrics"], state.get("sample"))
