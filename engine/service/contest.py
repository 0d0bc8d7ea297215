"""A blind contest between two runs, snapshots or sets of demonstrations, on whole episodes."""

from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from engine.collection.whole_episodes import EpisodePlayer
from engine.config.settings import Settings
from engine.config.tasks import TASKS, find_task
from engine.config.teacher_spec import TeacherSpec
from engine.data.frames import are_frames, as_observations
from engine.data.spaces import Spaces
from engine.data.transitions import Array, Transitions
from engine.demos.reading import read_demos
from engine.demos.target import Target, same_task
from engine.envs.make import EnvFactory, describe
from engine.envs.one_instance import recognised
from engine.errors import InputError
from engine.evaluation.comparison import Comparison
from engine.feedback.clips import Clip
from engine.feedback.credit import even_credit
from engine.feedback.labels import VERDICTS
from engine.launch.options import bundled_demos, suggest, task_alone
from engine.paths import user_path
from engine.policy.frozen import Policy
from engine.runs.folder import Run, find_run
from engine.runs.permissions import open_run
from engine.seeds import Stream, generator, integer
from engine.service.clip_renderer import ClipRenderer
from engine.teachers.judge import judge_episodes
from engine.teachers.objectives import objective_from_file, standard_objective
from engine.teachers.variants import VARIANTS

RESETS = 200  # that are tried at least, for the starts that are nearest to the demonstrations'

Side = Policy | list[Transitions]  # a policy to play, or recorded episodes


@dataclass(frozen=True)
class Pair:
    episodes: tuple[Clip, Clip]  # left and right
    a_is_left: bool

    def verdict(self, for_left: int) -> int:
        """From one on the left episode, one on A."""
        return for_left if self.a_is_left else -for_left


class Contest:
    """Two policies start from the same reset. Demonstrations are matched by how they start."""

    def __init__(self, settings: Settings, a: Side, b: Side, episodes: int, seed: int) -> None:
        self.settings, self._sides, self._seed = settings, (a, b), seed
        self._recorded = [side for side in (a, b) if isinstance(side, list)]
        self.count = min([episodes, *map(len, self._recorded)])  # None is shown twice.
        self._player = EpisodePlayer(settings)

    def renderer(self) -> ClipRenderer:
        """For its episodes. On a rig, it draws with the one instance that plays them."""
        return ClipRenderer(
            self.settings, self._player.camera if self.settings.one_instance else None
        )

    def episodes(self, index: int) -> tuple[Clip, Clip]:
        """A's and B's."""
        a, b = map(self._episode, self._sides, self._starts[index])
        return a, b

    def pair(self, index: int) -> Pair:
        a, b = self.episodes(index)
        a_is_left = bool(self._order[index])
        return Pair((a, b) if a_is_left else (b, a), a_is_left)

    def judged_by(self, teacher: str) -> Comparison:
        """A teacher file makes no mistakes here. A simulated teacher makes its usual ones."""
        spec = TeacherSpec.parse(teacher)
        if not spec.is_simulated:
            raise InputError(f"--teacher takes FILE.py or simulated[:VARIANT], not '{teacher}'.")
        if spec.variant not in VARIANTS:
            hint = suggest(spec.variant, VARIANTS)
            raise InputError(f"Unknown simulated teacher '{spec.variant}'. {hint}")
        if spec.kind == "file":
            objective, variant = objective_from_file(user_path(teacher)), VARIANTS["perfect"]
        else:
            objective, variant = standard_objective(self.settings.task), VARIANTS[spec.variant]
        verdicts, scored = [], spec.kind == "file"
        for index in range(self.count):
            pair, rng = self.pair(index), generator(self._seed, Stream.TEACHER, index)
            key = judge_episodes(objective, variant, pair.episodes, rng)
            verdicts.append(pair.verdict(VERDICTS[key][1]))
            scored = scored or any(
                x.succeeded is not None or objective.score(x.steps).any() for x in pair.episodes
            )
        if not scored:
            raise InputError(
                "The task gave no reward for a simulated teacher to judge by. "
                "Use --teacher FILE.py, or leave out --teacher and judge it yourself."
            )
        return Comparison.of(verdicts)

    def close(self) -> None:
        self._player.close()

    def _episode(self, side: Side, start: int) -> Clip:
        steps = side[start] if isinstance(side, list) else None
        if isinstance(side, Policy):
            played = self._player.play(side, start)
            if not self._recorded:
                return played
            # Demonstrations have no poses and no success flag, so neither may tell the two apart.
            steps = played.steps
        assert steps is not None
        return Clip(steps, np.zeros((len(steps), 0), np.float32), even_credit(len(steps)))

    @cached_property
    def _order(self) -> Array:
        """Whether A is on the left. Each pair has a toss of its own, so none gives another away."""
        return generator(self._seed, Stream.CHECKS).random(self.count) < 0.5

    @cached_property
    def _starts(self) -> list[tuple[int, int]]:
        """For each pair and side, the seed of a reset or the number of a recorded episode."""
        resets = max(RESETS, self.count) if self._recorded else self.count
        seeds = [integer(self._seed, Stream.EVALUATION, each) for each in range(resets)]
        if not self._recorded:
            return list(zip(seeds, seeds, strict=True))
        if self.settings.one_instance:  # A rig is not reset just to look for a like start.
            a, b = (range(self.count) if isinstance(x, list) else seeds for x in self._sides)
            return list(zip(a, b, strict=False))
        seeds += range(self.count)  # People tend to record with these.
        options, firsts = [], []
        for side in self._sides:
            if isinstance(side, list):
                shown = side[: self.count if len(self._recorded) == 1 else max(RESETS, self.count)]
                options.append(list(range(len(shown))))
                firsts.append(np.array([each.observations[0] for each in shown]))
            else:
                options.append(seeds)
                firsts.append(self._resets(seeds))
        pairs = zip(*linear_sum_assignment(_distances(*firsts)), strict=True)
        return [(options[0][a], options[1][b]) for a, b in pairs][: self.count]

    def _resets(self, seeds: list[int]) -> Array:
        with closing(EnvFactory.of(self.settings).make()) as env:
            return as_observations([env.reset(seed=seed)[0].copy() for seed in seeds])


def _distances(first: Array, second: Array) -> Array:
    """Between first observations, in deviations. Images are all taken to be alike."""
    if are_frames(first):
        return np.zeros((len(first), len(second)))
    unit = np.vstack([first, second]).std(axis=0) + 1e-6
    return cdist(first / unit, second / unit)


def open_contest(a: str, b: str, episodes: int, seed: int, trust: bool) -> Contest:
    """It is held on the task of the first that is a run. The other run's code is not needed."""
    sources = [_source(name) for name in (a, b)]
    runs = [each for each in sources if isinstance(each, Run)]
    settings = (
        open_run(runs[0].name, trust).settings if runs else recognised(_task_of(sources, trust))
    )
    with closing(EnvFactory.of(settings).make()) as env:
        spaces = describe(env, settings)
        target = Target.of(settings.task, settings.variant_of)
    first, second = (
        _policy(each, spaces, target) if isinstance(each, Run) else _recording(each, spaces, target)
        for each in sources
    )
    return Contest(settings, first, second, episodes, seed)


def _source(name: str) -> Run | Path:
    try:
        return find_run(name)
    except InputError:
        if (path := user_path(name)).exists():
            return path
        if name in TASKS and (bundled := bundled_demos(TASKS[name])):
            return bundled
        raise InputError(f"There is no run or file of demonstrations '{name}'.") from None


def _task_of(paths: list[Run | Path], trust: bool) -> Settings:
    named = (read_demos(each).metadata.get("task") for each in paths if isinstance(each, Path))
    if (task := next((each for each in named if isinstance(each, str)), None)) is None:
        raise InputError(
            "Neither file says which task it shows. Name it with `gairl demos import`, "
            "or compare one of them with a run."
        )
    if (found := find_task(task)).own_module and not trust:
        raise InputError(
            f"The demonstrations would run the module {found.module}. "
            "If you trust that code, add --trust."
        )
    return task_alone(found.name)


def _policy(run: Run, spaces: Spaces, target: Target) -> Policy:
    policy, task, variant_of = run.load_policy(), run.settings.task, run.settings.variant_of
    if not (target.accepts(task) or (variant_of and same_task(variant_of, target.name))):
        raise InputError(f"{run.name} was trained on {task}, and the other on {target.name}.")
    own, needed = ((s.raw_size, s.action_size, s.discrete) for s in (policy.spaces, spaces))
    if own != needed:
        raise InputError(f"{run.name} does not observe and act as {target.name} now does.")
    return replace(policy, spaces=replace(policy.spaces, time_limit=spaces.time_limit))


def _recording(path: Path, spaces: Spaces, target: Target) -> list[Transitions]:
    steps = read_demos(path, spaces, target=target).steps
    if steps.loose:
        raise InputError(f"{path} holds loose steps, and no whole episodes to compare.")
    return [steps[rows] for rows in steps.episodes()]
