"""An engine's hold on a rig: a task that opens only once, and steps in real time."""

import threading
import time
from contextlib import suppress
from functools import partial

from engine.collection.rig_driver import RigDriver, RigState, Seen
from engine.collection.rig_process import RigProcess
from engine.config.settings import Settings
from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.data.transitions import Transitions
from engine.envs.check import check_rewards, reward_reader
from engine.envs.teleoperation import Steering
from engine.errors import InputError, RunError
from engine.feedback.clips import Clip
from engine.policy.frozen import Policy
from engine.scenes.geometry import Scene

BEAT_SECONDS = 0.1
PATIENCE_SECONDS = 0.05  # how long `take` waits
ENGAGED_SECONDS = 15.0  # for which a trainer's live key keeps the rig going


class Rig:
    """Any thread may use it. It does not move until `take` or `episode` asks it to.

    From then on it plays the newest policy that it was given, whatever the engine is doing.
    """

    def __init__(self, settings: Settings, holder: str) -> None:
        """`holder` is the run's folder, which is named to any command that finds the rig taken."""
        self._process = RigProcess(partial(RigDriver, settings, holder), settings.workers == 0)
        self._call, self._reward_reader = self._process.call, reward_reader(settings)
        self.spaces, self.observation_space = self._call("describe")
        self.activity: RigState = "resting"  # These two are at most a beat old.
        self.played_lately = 0
        self._policy: Policy | None = None
        self._halted = self._steered = False
        self._engaged_until = 0.0
        self._closed, self._asking = threading.Event(), threading.Lock()
        threading.Thread(target=self._beat, daemon=True).start()

    def take(self, policy: Policy, length: int, limit: int) -> Rollout | None:
        """The next `length` steps, or None if they are not played yet. It stops at step `limit`."""
        if self._process.stepped.done() and not self._halted:
            self._process.stepped.result()
            raise RunError("The rig's process was told to stop.")
        if policy is not self._policy:
            self._process.tell("follow", policy)
            self._policy = policy
        rollout = self._call("take", length, limit, PATIENCE_SECONDS)
        if rollout and self._reward_reader:
            check_rewards(rollout.steps, self._reward_reader)
        return rollout

    def episode(self, policy: Policy, seed: int, most: int) -> Clip | None:
        """One with no exploration, of at most `most` steps. None if the rig is halted first."""
        clip = self._call("episode", policy, seed, most)
        if clip is None and not self._halted:
            self._process.stepped.result()
        return clip

    def rest(self) -> None:
        """Finish the episode, and begin no other until the next `take`."""
        self._process.tell("rest")

    def discard(self) -> None:
        """Give up the steps that have not been taken. They still count."""
        self._process.tell("discard")

    @property
    def played(self) -> int:
        return self._call("counts")[0]

    @property
    def settled(self) -> int:
        """The steps played, less those that `take` is yet to give."""
        played, waiting, _ = self._call("counts")
        return played - waiting

    def pause(self, paused: bool) -> None:
        self._process.tell("pause", paused)
        self._ask_activity()

    def halt(self) -> None:
        """Stop for good. A signal handler may call it."""
        self._halted = True
        self._process.tell("halt")

    def wait_until_halted(self) -> None:
        """Halt, and let the step that is under way end."""
        self.halt()
        while not self._process.stepped.done():
            time.sleep(0.01)

    def watch(self, watched: bool) -> None:
        self._process.tell("watch", watched)

    def steer(self, steering: Steering | None, seconds: float = 0.0) -> None:
        self._call("steer", steering, seconds)
        self._steered = steering is not None

    def engage(self) -> None:
        self._engaged_until = time.monotonic() + ENGAGED_SECONDS

    @property
    def engaged(self) -> bool:
        """Whether a trainer is correcting it or judging it live, and so needs it to move."""
        return self._steered or time.monotonic() < self._engaged_until

    def since(self, number: int) -> Seen | None:
        return self._call("since", number)

    def scenes(self, clip: Clip, before: Scene | None = None) -> list[Scene]:
        return self._call("scenes", clip, before)

    def recovered(self, episode: Transitions) -> Clip:
        return self._call("recovered", episode)

    def state(self) -> State:
        played, _, episodes = self._call("counts")
        return {"played": played, "episodes": episodes}

    def restore(self, state: State) -> None:
        """Nothing is replayed: its next move is a reset."""
        self._call("count_from", state["played"], state["episodes"])

    def close(self) -> None:
        self._closed.set()
        self._process.close()

    def _ask_activity(self) -> None:
        with self._asking:
            self.activity, self.played_lately = self._call("state")

    def _beat(self) -> None:
        with suppress(InputError, RunError):
            while not self._closed.wait(BEAT_SECONDS):
                self._ask_activity()
