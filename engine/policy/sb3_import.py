"""Reads the policy in a Stable-Baselines3 zip from its JSON and its tensors.

The pickles that the JSON holds are never opened, and the tensors are loaded `weights_only`.
"""

import json
import re
import subprocess
import sys
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from engine.data.spaces import Spaces
from engine.data.transitions import Array
from engine.errors import InputError
from engine.policy.frozen import ACTIVATIONS, Policy
from engine.policy.importing import policy_from_layers

MOST_BYTES = 2**29  # of a member, unpacked
EPSILON = 0.05  # marks outputs as Q-values
AS_ONNX = "Export it as ONNX, and give that to --from."
# By SB3's module of policies: the layers that act, in order, and the default activation.
_ACTORS = {
    "common": (("mlp_extractor.shared_net", "mlp_extractor.policy_net", "action_net"), "tanh"),
    "sac": (("actor.latent_pi", "actor.mu"), "relu"),
    "td3": (("actor.mu",), "relu"),
    "dqn": (("q_net.q_net",), "relu"),
}
_TO_SAFETENSORS = """
import io, sys, torch, safetensors.numpy
found = torch.load(io.BytesIO(sys.stdin.buffer.read()), "cpu", weights_only=True)
arrays = {name: each.detach().float().contiguous().numpy() for name, each in found.items()}
sys.stdout.buffer.write(safetensors.numpy.save(arrays))
"""


def read_sb3(path: Path, spaces: Spaces) -> tuple[Policy, list[str]]:
    """Also returns what the user should know."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [archive.getinfo(name) for name in ("data", "policy.pth")]
            if any(each.file_size > MOST_BYTES for each in members):
                raise InputError(f"It holds more than {MOST_BYTES >> 20} MiB.")
            data, tensors = json.loads(archive.read(members[0])), archive.read(members[1])
    except KeyError as error:
        raise InputError(
            "It lacks the data and policy.pth that Stable-Baselines3 saves."
        ) from error
    except (zipfile.BadZipFile, zlib.error, ValueError, RuntimeError, EOFError) as error:
        raise InputError(f"It is not a zip, or is damaged ({error}).") from error
    return policy_from_sb3(data, _arrays(tensors), spaces)


def _arrays(tensors: bytes) -> dict[str, Array]:
    """In another process, since the console's must not load torch."""
    command = [sys.executable, "-P", "-c", _TO_SAFETENSORS]
    converted = subprocess.run(command, input=tensors, capture_output=True)
    if converted.returncode:
        raise InputError("Its policy.pth is damaged, or holds something other than tensors.")
    return safetensors.numpy.load(converted.stdout)


def policy_from_sb3(
    data: Any, arrays: dict[str, Array], spaces: Spaces
) -> tuple[Policy, list[str]]:
    module = str(_part(data, "policy_class").get("__module__"))
    kind = module.removeprefix("stable_baselines3.").removesuffix(".policies")
    if kind not in _ACTORS:
        raise InputError(f"Its policy is of {module}, not of PPO, A2C, SAC, TD3 or DQN. {AS_ONNX}")
    (parts, activation), options = _ACTORS[kind], _part(data, "policy_kwargs")
    if named := options.get("activation_fn"):
        activation = str(named).rstrip("'>").rpartition(".")[2].lower()
    if activation not in ACTIVATIONS:
        raise InputError(f"Its activation is {activation}, not tanh or ReLU. {AS_ONNX}")
    extracts = "features_extractor_class" in options or any("features_ex" in x for x in arrays)
    if spaces.frame or extracts:
        raise InputError(f"Only an MlpPolicy is read, with no extractor of features. {AS_ONNX}")
    acted = str(_part(data, "action_space").get(":type:"))
    if ("Discrete" in acted) != spaces.discrete:
        mine = "discrete" if spaces.discrete else "continuous"
        raise InputError(f"This task's actions are {mine}, and its own are not.")
    layers = [layer for part in parts for layer in _layers(arrays, part)]
    if not layers:
        raise InputError("Its policy.pth has no actor.")
    squash = kind in ("sac", "td3") or options.get("squash_output") is True
    policy = policy_from_layers(spaces, layers, activation, squash)
    if kind == "sac" and data.get("use_sde"):
        notes = ["SAC with gSDE limits its actions a little short of their bounds. This does not."]
    else:
        notes = []
    if _normalised(data):
        notes.append(
            "It was trained inside VecNormalize, whose statistics are not in the zip. If they "
            "scaled its observations, it acts wrongly here: export it as ONNX with them inside."
        )
    return replace(policy, epsilon=EPSILON if kind == "dqn" else None), notes


def _part(data: Any, key: str) -> dict[str, Any]:
    found = data.get(key) if isinstance(data, dict) else None
    return found if isinstance(found, dict) else {}


def _layers(arrays: dict[str, Array], part: str) -> list[tuple[Array, Array]]:
    matches = (re.fullmatch(rf"({re.escape(part)}(?:\.(\d+))?)\.weight", name) for name in arrays)
    names = [each[1] for each in sorted(filter(None, matches), key=lambda x: int(x[2] or 0))]
    weights = {name: arrays[f"{name}.weight"].T for name in names}
    return [(w, arrays.get(f"{name}.bias", np.zeros(w.shape[1:]))) for name, w in weights.items()]


def _normalised(data: dict[str, Any]) -> bool:
    """PPO and A2C keep an unscaled observation only under VecNormalize. The rest always do."""
    return bool(_part(data, "_last_original_obs")) and "buffer_size" not in data
