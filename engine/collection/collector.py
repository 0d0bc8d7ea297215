"""Collects rollouts from a run's environments, which are spread over worker processes."""

from functools import partial

import numpy as np

from engine.collection.vector_env import VectorEnv
from engine.config.settings import Settings
from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.envs import workers
from engine.envs.check import check_rewards, reward_reader
from engine.envs.make import EnvFactory
from engine.envs.sharing import shares_world
from engine.policy.frozen import Policy


class Collector:
    """`start` begins a rollout and `take` waits for it. At most one is under way at a time."""

    def __init__(self, settings: Settings) -> None:
        factory = EnvFactory.of(settings)
        if shared := shares_world(factory):
            count = settings.envs
        else:
            count = workers.allowed_cores() if settings.workers is None else settings.workers
        groups = np.array_split(np.arange(settings.envs), min(max(count, 1), settings.envs))
        # A camera may make its own instance, so environments that share a simulator get none.
        watched = settings.teacher_spec.kind == "person"
        build = partial(VectorEnv, factory, settings.seed, posed=not shared, watched=watched)
        self._workers = workers.start(
            [partial(build, group.tolist()) for group in groups], in_process=count == 0
        )
        self._reward_reader = reward_reader(settings)
        self._under_way = False
        self._finished: Rollout | None = None

    @property
    def idle(self) -> bool:
        return not self._under_way and self._finished is None

    def start(self, policy: Policy, length: int) -> None:
        for worker in self._workers:
            worker.ask("collect", policy, length)
        self._under_way = True

    def take(self) -> Rollout:
        self._finish()
        rollout, self._finished = self._finished, None
        assert rollout is not None, "no rollout was started"
        if self._reward_reader:
            check_rewards(rollout.steps, self._reward_reader)
        return rollout

    def restart(self) -> None:
        """Begin a new episode in every environment."""
        self._call("restart")

    def state(self) -> State:
        self._finish()
        slots = [slot for answer in self._call("state") for slot in answer]
        return {"lanes": slots, "finished": self._finished.state() if self._finished else None}

    def restore(self, state: State) -> None:
        self._call("restore", state["lanes"])
        self._finished = state["finished"] and Rollout.from_state(state["finished"])

    def close(self) -> None:
        for worker in self._workers:
            worker.close()

    def _finish(self) -> None:
        if self._under_way:
            self._finished = Rollout.concat_envs([worker.answer() for worker in self._workers])
            self._under_way = False

    def _call(self, method: str, *arguments: object) -> list:
        for worker in self._workers:
            worker.ask(method, *arguments)
        return [worker.answer() for worker in self._workers]
