"""The one owner of a rig: it opens it, takes its every step, and closes it, all in one thread.

Other threads only change what it is to do next, so nothing that they wait for delays a step.
"""

import math
import threading
import time
from collections import deque
from dataclasses import dataclass, field, replace
from statistics import median
from typing import Any, Literal, NamedTuple

import numpy as np

from engine.config.settings import Settings
from engine.data.footage import Origin
from engine.data.frames import as_observations
from engine.data.rollout import Rollout
from engine.data.spaces import Spaces
from engine.data.transitions import Array, Transitions
from engine.envs.check import check_observed
from engine.envs.make import EnvFactory, describe
from engine.envs.plain import success_flags
from engine.envs.teleoperation import Steering, controls_for
from engine.errors import RunError
from engine.feedback.clips import Clip
from engine.policy.frozen import Policy
from engine.scenes.episodes import new_camera
from engine.scenes.geometry import Scene
from engine.seeds import Stream, generator, integer

# How far play may run ahead of learning, in the task's own seconds: to begin an episode, to go on
# with one, and to go on with one while training waits for keys.
AHEAD_SECONDS, FURTHEST_SECONDS, FINISHING_SECONDS = 15.0, 60.0, 10.0
SILENCE_SECONDS = 3.0  # from the engine, after which the rig holds still
BREATHER_SECONDS = 1.0  # between episodes, while a trainer corrects
WATCHED_STEPS = 100  # how far a watcher may fall behind
NOISE_STEPS = 256  # drawn at a time
# A task has a clock of its own if its first few steps each wait this long.
TIMED_STEPS, WAITING_SECONDS = 5, 0.001

RigState = Literal["moving", "resting", "paused"]


@dataclass
class _Step:
    row: tuple  # as `Transitions.from_rows` takes it
    sample: Array  # the policy's own, even if the trainer changed the action
    log_prob: float
    pose: Any
    origin: Origin
    flags: list[bool]
    corrected: bool

    @property
    def ended(self) -> bool:
        return self.row[3] or self.row[4]


@dataclass
class _Showing:
    """A whole episode of one policy, with no exploration."""

    policy: Policy
    seed: int
    most: int
    steps: list[_Step] = field(default_factory=list)
    over: bool = False


class Seen(NamedTuple):
    """Consecutive steps of one episode, for a watcher."""

    first: int  # the number of the first, among all that the rig has taken
    clip: Clip
    corrected: list[bool]


class RigDriver:
    """Build it and call `run` in one thread. Any other thread may call the rest."""

    def __init__(self, settings: Settings, holder: str) -> None:
        self._seed = settings.seed
        factory = replace(EnvFactory.of(settings), holder=holder)
        self._camera = new_camera(factory)
        try:
            self._spaces = describe(self._camera.env, settings)
        except BaseException:
            self._camera.env.close()
            raise
        self._camera.names = self._spaces.observation_names
        self._controls = controls_for(settings.task, self._spaces)
        self._changed, self._drawing = threading.Condition(), threading.Lock()

        self._policy: Policy | None = None
        self._wanted = self._limit = 0  # the next rollout's length, and the last step of play
        self._paused = self._halted = self._resting = self._watched = self._moving = False
        self._heard = time.monotonic()
        self._steering: Steering | None = None  # None unless a trainer is correcting
        self._slowed_seconds = 0.0
        self._asked: deque[_Showing] = deque()

        self._played = self._episodes = self._place = 0
        self._seen: Array | None = None  # None between episodes
        self._showing: _Showing | None = None
        self._backlog: list[_Step] = []  # played, and not yet taken
        self._newest: deque[_Step] = deque(maxlen=WATCHED_STEPS)
        self._noise: list[Array] = []
        self._due = 0.0
        self._waits: list[float] = []

    def run(self) -> None:
        """Move the rig whenever it may move, until `halt`. Then close it."""
        try:
            while not self._halted:
                if self._await_turn():
                    self._reset() if self._seen is None else self._step(self._seen)
                elif self._moving:
                    self._hold_still()
            if self._moving:
                self._hold_still()
        finally:
            self.halt()
            self._camera.env.close()

    def describe(self) -> tuple[Spaces, Any]:
        """The task's spaces, and the Gymnasium space of its flat observations."""
        return self._spaces, self._camera.env.observation_space

    def state(self) -> tuple[RigState, int]:
        """With the steps taken. Asking for it shows that the engine is alive."""
        with self._changed:
            self._heard = time.monotonic()
            self._changed.notify_all()
            if self._paused:
                return "paused", self._played
            return "moving" if self._may_move else "resting", self._played

    def counts(self) -> tuple[int, int, int]:
        """The steps taken, how many of them await learning, and the episodes begun."""
        with self._changed:
            return self._played, len(self._backlog), self._episodes

    def count_from(self, played: int, episodes: int) -> None:
        self._set(_played=played, _episodes=episodes)

    def follow(self, policy: Policy) -> None:
        self._set(_policy=policy)

    def pause(self, paused: bool) -> None:
        self._set(_paused=paused)

    def halt(self) -> None:
        self._set(_halted=True)

    def rest(self) -> None:
        """Begin no episode until the next `take`."""
        self._set(_resting=True)

    def watch(self, watched: bool) -> None:
        """While it is watched, a task with no clock of its own is held to its time step."""
        self._set(_watched=watched)

    def steer(self, steering: Steering | None, seconds: float = 0.0) -> None:
        """Change the policy's actions until the episode ends, and take `seconds` over a step."""
        if steering is not None:
            self._controls.check(steering)
        self._set(_steering=steering, _slowed_seconds=0.0 if steering is None else seconds)

    def take(self, length: int, limit: int, patience: float) -> Rollout | None:
        """The next `length` steps, if they come in time. Play goes on, up to step `limit`."""

        def ready() -> bool:  # An episode's newest step stays, as it may yet become its last.
            steps = self._backlog
            return len(steps) > length or (len(steps) == length and steps[-1].ended)

        self._set(_wanted=length, _limit=limit, _resting=False)
        with self._changed:
            if not self._changed.wait_for(ready, patience):
                return None
            taken, self._backlog = self._backlog[:length], self._backlog[length:]
            self._changed.notify_all()
        return _rollout(taken)

    def discard(self) -> None:
        """Give up the play that has not been taken. It still counts."""
        self._set(_backlog=[])

    def episode(self, policy: Policy, seed: int, most: int) -> Clip | None:
        """Play a whole episode once the present one is over. None if the rig is halted first."""
        showing = _Showing(policy, seed, most)
        with self._changed:
            self._asked.append(showing)
            self._changed.notify_all()
            self._changed.wait_for(lambda: showing.over or self._halted)
        if not showing.over:
            return None
        flags = [flag for step in showing.steps for flag in step.flags]
        clip = Clip.cut(_rollout(showing.steps), slice(None))
        return replace(clip, succeeded=any(flags) if flags else None)

    def since(self, number: int) -> Seen | None:
        """The steps from that number on, or from the oldest that is kept, to an episode's end.

        A negative number stands for the start of the newest episode.
        """
        with self._changed:
            if number < 0 and self._newest:
                number = self._played - 1 - self._newest[-1].origin.place
            first = max(number, self._played - len(self._newest))
            steps = list(self._newest)[first - self._played :] if first < self._played else []
        if not steps:
            return None
        steps = steps[: next((n + 1 for n, step in enumerate(steps) if step.ended), None)]
        return Seen(first, Clip.cut(_rollout(steps), slice(None)), [x.corrected for x in steps])

    def scenes(self, clip: Clip, before: Scene | None) -> list[Scene]:
        with self._drawing:
            return self._camera.scenes(clip, before)

    def recovered(self, episode: Transitions) -> Clip:
        return self._camera.recovered(episode)

    def _set(self, **values: object) -> None:
        with self._changed:
            vars(self).update(values)
            self._changed.notify_all()

    @property
    def _may_play(self) -> bool:
        """Whether the policy that is being trained may take another step."""
        if self._policy is None or self._played >= self._limit:
            return False
        if self._seen is None and (self._resting or self._asked):
            return False
        going_on = FINISHING_SECONDS if self._resting else FURTHEST_SECONDS
        seconds = AHEAD_SECONDS if self._seen is None else going_on
        return len(self._backlog) <= self._wanted + seconds / self._spaces.step_seconds

    @property
    def _may_move(self) -> bool:
        silent = time.monotonic() > self._heard + SILENCE_SECONDS
        if self._paused or self._halted or silent:
            return False
        return bool(self._showing or self._asked or self._may_play)

    def _await_turn(self) -> bool:
        """Wait until the next move is due, or return False if there is none for now."""
        with self._changed:
            while self._may_move and (wait := self._due - time.monotonic()) > 0:
                self._changed.wait(wait)
            if not self._may_move:
                if not (self._moving or self._halted):
                    self._changed.wait()
                return False
            if self._asked and not (self._showing or self._may_play):
                self._end_episode()
                self._showing = self._asked.popleft()
            self._moving = True
            return True

    def _hold_still(self) -> None:
        self._moving = False
        if on_pause := getattr(self._camera.core, "on_pause", None):
            on_pause()

    def _reset(self) -> None:
        usual = integer(self._seed, Stream.RESET, 0, self._episodes)
        seen = self._camera.env.reset(seed=self._showing.seed if self._showing else usual)[0]
        self._camera.begin()
        self._set(_seen=self._checked(seen), _episodes=self._episodes + 1, _place=0)

    def _step(self, seen: Array) -> None:
        showing, camera = self._showing, self._camera
        policy = showing.policy if showing else self._policy
        assert policy is not None
        steering, slowed = None if showing else self._steering, self._slowed_seconds
        outputs = policy.outputs(seen[None])
        if showing or steering is not None:
            samples = outputs.argmax(axis=1) if self._spaces.discrete else outputs
        else:
            samples = policy.explore(outputs, self._next_noise(policy))
        own = self._spaces.actions(samples)[0]
        action = own if steering is None else self._controls.steered(own, steering)

        began, computed = time.monotonic(), time.thread_time()
        following, reward, terminated, truncated, info = camera.env.step(
            action if action.ndim else int(action)
        )
        self._keep_time(began, time.thread_time() - computed, slowed)
        following, log_prob = self._checked(following), policy.log_probs(outputs, samples)[0]
        row = (seen, action, following, terminated, truncated and not terminated, reward)
        origin = Origin(self._place, None, *camera.capture())
        corrected = bool(np.any(action != own))
        step = _Step(
            row, samples[0], log_prob, camera.pose(), origin, success_flags(info), corrected
        )
        with self._changed:
            (showing.steps if showing else self._backlog).append(step)
            self._newest.append(step)
            self._seen, self._played, self._place = following, self._played + 1, self._place + 1
            spent = self._place >= showing.most if showing else self._played >= self._limit
            if step.ended or spent:
                self._end_episode()
            self._changed.notify_all()

    def _end_episode(self) -> None:
        """If the task has not ended it, its last step becomes a time-out."""
        if self._seen is not None and self._place and not (last := self._newest[-1]).ended:
            last.row = (*last.row[:4], True, last.row[5])
        if self._showing:
            self._showing.over = True
        if self._steering is not None:
            self._steering, self._due = self._controls.free, time.monotonic() + BREATHER_SECONDS
        self._seen = self._showing = None

    def _keep_time(self, began: float, busy: float, slowed: float) -> None:
        """Set when the next step is due. A task that keeps its own time is never kept waiting."""
        if len(self._waits) < TIMED_STEPS:
            self._waits.append(time.monotonic() - began - busy)
        clockless = len(self._waits) == TIMED_STEPS and median(self._waits) < WAITING_SECONDS
        period = slowed or self._spaces.step_seconds * (self._watched and clockless)
        self._due = began + period if period else -math.inf

    def _next_noise(self, policy: Policy) -> Array:
        if not self._noise:
            rng = generator(self._seed, Stream.NOISE, 0, self._played)
            self._noise = list(policy.noise(rng, NOISE_STEPS)[::-1, None])
        return self._noise.pop()

    def _checked(self, observation: Array) -> Array:
        """A copy. No action may be taken on a faulty reading."""
        shape = self._camera.env.observation_space.shape
        if np.shape(observation) != shape:
            raise RunError(
                f"The environment gave an observation of shape {np.shape(observation)}, "
                f"but its observation_space has shape {shape}."
            )
        check_observed(seen := as_observations(observation).copy())
        return seen


def _rollout(steps: list[_Step]) -> Rollout:
    return Rollout(
        1,
        Transitions.from_rows([step.row for step in steps]),
        np.array([step.sample for step in steps]),
        np.array([step.log_prob for step in steps], np.float32),
        np.array([step.pose for step in steps], np.float32),
        [step.origin for step in steps],
    )
