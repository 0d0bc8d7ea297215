"""A run folder: where each thing is kept, and its settings."""

import json
import time
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import msgspec

from engine.errors import InputError
from engine.policy import Policy
from engine.settings import Settings
from engine.storage import load_state, save_state, write_atomically

FORMAT = 1
_LIBRARIES = ("gairl", "torch", "numpy", "gymnasium", "mujoco", "box2d")


@dataclass(frozen=True)
class Run:
    folder: Path

    @classmethod
    def create(cls, folder: Path, settings: Settings) -> Self:
        folder.mkdir(parents=True)
        record = {
            "format": FORMAT,
            "created": time.time(),
            "versions": {name: metadata.version(name) for name in _LIBRARIES},
            "settings": msgspec.to_builtins(settings),
        }
        write_atomically(folder / "run.json", json.dumps(record, indent=2).encode())
        return cls(folder)

    @cached_property
    def settings(self) -> Settings:
        record = json.loads((self.folder / "run.json").read_bytes())
        return msgspec.convert(record["settings"], Settings)

    @property
    def demos_path(self) -> Path:
        return self.folder / "demos.npz"

    @property
    def journal_path(self) -> Path:
        return self.folder / "labels.jsonl"

    @property
    def usual_path(self) -> Path:
        return self.folder / "usual"

    @property
    def metrics_path(self) -> Path:
        return self.folder / "metrics.jsonl"

    @property
    def checkpoints_path(self) -> Path:
        return self.folder / "checkpoints"

    def save_policy(self, policy: Policy) -> None:
        save_state(self.folder / "policy.safetensors", policy.state())

    def load_policy(self) -> Policy:
        try:
            return Policy.from_state(load_state(self.folder / "policy.safetensors"))
        except FileNotFoundError as error:
            raise InputError(f"{self.folder} has not saved a policy yet.") from error
        except ValueError as error:
            raise InputError(str(error)) from error

    def append_metrics(self, row: dict[str, Any]) -> None:
        with self.metrics_path.open("ab") as file:
            file.write(msgspec.json.encode(row) + b"\n")
