"""`--from`: reading the policy that a run starts with, and playing it for demonstrations."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from engine.collection.collector import Collector
from engine.collection.whole_episodes import EpisodePlayer
from engine.config.methods import method_of
from engine.config.settings import Settings, Widths
from engine.data.spaces import Spaces
from engine.data.transitions import Transitions
from engine.demos.target import Target
from engine.demos.types import Demos
from engine.errors import InputError
from engine.policy.frozen import Policy
from engine.policy.importing import check_sizes
from engine.policy.sb3_import import read_sb3
from engine.runs.folder import find_run
from engine.runs.start import Start
from engine.seeds import Stream, integer

EPISODES, ENOUGH_STEPS = (10, 40), 3000  # of demonstrations: the fewest and the most episodes
EXAMPLES = 32_000  # states in which a model that has to be distilled is asked for its action
STRAYING = 0.15  # the share of its discrete actions that are random while those are gathered
_SQUASHING = ("ddpg", "td3")  # the learners whose actor ends in a tanh


def read_start(settings: Settings, spaces: Spaces, target: Target) -> Start:
    """Nothing that the run or the file names is imported, executed or unpickled."""
    path = Path(str(settings.origin))
    try:
        if not path.is_file():
            return _from_run(str(path), settings, spaces, target)
        if path.suffix.lower() == ".zip":
            policy, notes = read_sb3(path, spaces)
            return Start(policy, notes=tuple(notes))
        if path.suffix.lower() == ".onnx":
            return _from_onnx(path, settings, spaces, target)
        raise InputError("Give a run, FILE.onnx, or a Stable-Baselines3 FILE.zip.")
    except InputError as error:
        raise InputError(f"Cannot start from {path}. {error}") from error


def _from_run(name: str, settings: Settings, spaces: Spaces, target: Target) -> Start:
    run = find_run(name)
    _check_same_task(run.settings.task, target)
    policy = run.load_policy()
    own = policy.spaces
    check_sizes(own.raw_size, own.action_size, spaces)
    bounds = np.array_equal(own.low, spaces.low) and np.array_equal(own.high, spaces.high)
    if not (bounds and own.discrete == spaces.discrete and own.frame == spaces.frame):
        raise InputError("Its actions or its images are not those of this task.")
    notes = []
    if lacking := sorted(run.settings.env.keys() - settings.env.keys()):
        notes.append(f"{run.folder} set env.{', env.'.join(lacking)}, and this run does not.")
    policy = replace(policy, spaces=replace(spaces, relation_inputs=own.relation_inputs))
    return Start(policy, notes=tuple(notes))


def _from_onnx(path: Path, settings: Settings, spaces: Spaces, target: Target) -> Start:
    from engine.policy.onnx_import import OnnxPolicy, read_onnx  # It loads onnxruntime.

    policy, task = read_onnx(path, spaces)
    if task:
        _check_same_task(task, target)
    notes = []
    stretched = policy.unit_actions if isinstance(policy, OnnxPolicy) else policy.squash
    if stretched and not task and (abs(np.append(spaces.low, spaces.high)) != 1).any():
        notes.append(f"The last tanh of {path.name} is taken to span the actions' bounds.")
    if not isinstance(policy, OnnxPolicy):
        return Start(policy, notes=tuple(notes))
    plain = "a plain network of linear layers with tanh or ReLU"
    if settings.one_instance:
        raise InputError(
            f"It is not {plain}, and imitating it would take too many of a rig's steps. "
            "Record some episodes of it, and give them with --demos."
        )
    if not method_of(settings).clones:
        raise InputError(f"It is not {plain}, so it needs a method that clones, such as gairl.")
    note = f"{path.name} is not {plain}, so the run starts from an imitation of it, @first."
    return Start(policy, _examples(policy, settings), (*notes, note))


def _check_same_task(task: str, target: Target) -> None:
    if not target.accepts(task):
        raise InputError(
            f"It was trained on {task}, not on {target.name}. "
            f"If that is a variant of the same task, add --set variant_of={task}."
        )


def _examples(policy: Policy, settings: Settings) -> Transitions:
    """Its best actions in play with noise, which shows how it recovers (DART, Laskey et al.)."""
    straying = replace(policy, epsilon=STRAYING if policy.spaces.discrete else None)
    with closing(Collector(msgspec.structs.replace(settings, workers=0))) as collector:
        collector.start(straying, max(1, min(EXAMPLES, settings.steps) // settings.envs))
        steps = collector.take().steps.without_true_reward()
    return replace(steps, actions=policy.act(steps.observations))


def shaped_like(start: Start, settings: Settings) -> dict[str, object]:
    """The settings under which the run's learner can copy the policy's weights, if any are."""
    if (policy := start.policy) is None or start.examples is not None:
        return {}
    learner = method_of(settings).phases[-1].learner_for(policy.spaces.discrete)
    hidden = [len(bias) for bias in policy.biases[:-1]]
    if not hidden or policy.squash != (learner in _SQUASHING):
        return {}
    try:
        return {"hidden": msgspec.convert(hidden, Widths), "activation": policy.activation}
    except msgspec.ValidationError:
        return {}


def demos_of_origin(settings: Settings) -> str | None:
    """The path of the demonstrations of the run that this one starts from, if it has any."""
    if Path(str(settings.origin)).is_file():
        return None
    path = find_run(str(settings.origin)).demos_path
    return str(path) if path.exists() else None


def demonstrate(start: Start, settings: Settings) -> Demos:
    """Episodes of the policy, which hold the run to it while the labels are few."""
    assert start.policy is not None
    episodes: list[Transitions] = []
    fewest, most = EPISODES
    with closing(EpisodePlayer(settings)) as player:
        while len(episodes) < (most if sum(map(len, episodes)) < ENOUGH_STEPS else fewest):
            seed = integer(settings.seed, Stream.DEMONSTRATION, len(episodes))
            episodes.append(player.play(start.policy, seed).steps)
    steps = Transitions.join(episodes)
    if steps.rewards is None or not (np.isfinite(steps.rewards).all() and steps.rewards.any()):
        steps = steps.without_true_reward()
    note = "The demonstrations were played by the policy that the run starts from."
    return Demos(Path(str(settings.origin)), "played", steps, notes=(note,))
