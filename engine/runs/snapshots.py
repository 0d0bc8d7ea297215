"""The policies that a run keeps as it trains: its first, its newest, and some between."""

import os
from collections.abc import Collection
from pathlib import Path

from engine.data.serialisation import save_state
from engine.policy.frozen import Policy
from engine.runs.folder import FIRST as FIRST
from engine.runs.folder import Run

MOST = 24  # besides the first and the newest


class Snapshots:
    def __init__(self, run: Run) -> None:
        self.run = run

    def steps(self) -> list[int]:
        """In order, with `FIRST` if the run has kept it. The newest is not among them."""
        # `fspath` follows a moved run.
        files = Path(os.fspath(self.run.snapshots_path)).glob("[0-9]*.safetensors")
        kept = sorted(int(path.stem) for path in files if path.stem.isdecimal())
        return [FIRST] * self.run.snapshot_path(FIRST).exists() + kept

    def load(self, step: int) -> Policy:
        return self.run.at(step).load_policy()

    def keep(self, step: int, policy: Policy, protected: Collection[int] = ()) -> None:
        """Past `MOST`, the one that is nearest to its neighbours goes, unless it is `protected`."""
        self.run.snapshots_path.mkdir(exist_ok=True)
        save_state(self.run.snapshot_path(step), policy.state())
        while len(steps := sorted({FIRST, *self.steps()})) > 1 + MOST:
            gaps = {b: c - a for a, b, c in zip(steps, steps[1:], steps[2:], strict=False)}
            self.run.snapshot_path(
                min(gaps, key=lambda each: (each in protected, gaps[each]))
            ).unlink()

    def newest(self) -> Policy:
        """As of the last save."""
        return self.run.at("last").load_policy()

    def save_result(self, result: Policy, newest: Policy) -> None:
        if result is not newest:
            save_state(self.run.last_policy_path, newest.state())
        self.run.save_policy(result)
        if result is newest:
            self.run.last_policy_path.unlink(missing_ok=True)
