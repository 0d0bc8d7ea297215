"""The policies that a run keeps as it trains: its first, its newest, and some between."""

import os
from collections.abc import Collection
from pathlib import Path

from engine.data.serialisation import load_state, save_state
from engine.errors import InputError
from engine.policy.frozen import Policy
from engine.runs.folder import Run

FIRST = 0  # the step by which the starting policy is known
MOST = 24  # besides the first and the newest


class Snapshots:
    def __init__(self, run: Run) -> None:
        self.run = run

    def steps(self) -> list[int]:
        """In order, with `FIRST` if the run has kept it. The newest is not among them."""
        # `fspath` follows a moved run.
        files = Path(os.fspath(self.run.snapshots_path)).glob("[0-9]*.safetensors")
        kept = sorted(int(path.stem) for path in files if path.stem.isdecimal())
        return [FIRST] * self._path(FIRST).exists() + kept

    def load(self, step: int) -> Policy:
        path = self._path(step)
        try:
            return Policy.from_state(load_state(path))
        except FileNotFoundError as error:
            what = "its first policy" if step == FIRST else f"a snapshot at step {step:,}"
            raise InputError(f"{self.run.folder} has not kept {what}.") from error
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged.") from error

    def keep(self, step: int, policy: Policy, protected: Collection[int] = ()) -> None:
        """Past `MOST`, the one that is nearest to its neighbours goes, unless it is `protected`."""
        self.run.snapshots_path.mkdir(exist_ok=True)
        save_state(self._path(step), policy.state())
        while len(steps := sorted({FIRST, *self.steps()})) > 1 + MOST:
            gaps = {b: c - a for a, b, c in zip(steps, steps[1:], steps[2:], strict=False)}
            self._path(min(gaps, key=lambda each: (each in protected, gaps[each]))).unlink()

    def newest(self) -> Policy:
        """As of the last save. It is stored apart only while it is not the run's result."""
        path = self.run.last_policy_path
        try:
            return Policy.from_state(load_state(path))
        except FileNotFoundError:
            return self.run.load_policy()
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged. `gairl resume` writes it again.") from error

    def save_result(self, result: Policy, newest: Policy) -> None:
        if result is not newest:
            save_state(self.run.last_policy_path, newest.state())
        self.run.save_policy(result)
        if result is newest:
            self.run.last_policy_path.unlink(missing_ok=True)

    def _path(self, step: int) -> Path:
        if step == FIRST:
            return self.run.path("first-policy.safetensors")
        return self.run.snapshots_path / f"{step:012d}.safetensors"
