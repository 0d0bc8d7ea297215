"""What `--from` gave a run to start with. The run keeps a copy, and needs the original no more."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from engine.data.serialisation import load_state, save_state
from engine.data.transitions import Transitions
from engine.errors import InputError
from engine.policy.frozen import Policy


@dataclass(frozen=True)
class Start:
    policy: Policy | None
    # Of a model whose weights cannot be copied: what it does in many states. Only these are saved.
    examples: Transitions | None = None
    notes: tuple[str, ...] = ()  # what was assumed, for the user

    def save(self, path: Path) -> None:
        if self.examples is not None:
            save_state(path, {"examples": self.examples.columns()})
        elif self.policy is not None:
            save_state(path, {"policy": self.policy.state()})

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            state = load_state(path)
            if "examples" in state:
                return cls(None, Transitions(**state["examples"]))
            return cls(Policy.from_state(state["policy"]))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path}, the policy to start from, is missing or damaged.") from error
