"""Recognises a rig: a task that opens only once. No instance is reset or stepped to find out."""

from contextlib import ExitStack, suppress

import gymnasium as gym
import msgspec

from engine.config.settings import Settings
from engine.envs.images import is_atari
from engine.envs.make import EnvFactory
from engine.envs.rig_lock import declares_one_instance
from engine.errors import InputError, RunError


def opens_once(factory: EnvFactory) -> bool:
    """By the setting, else by the task's metadata, else by whether it refuses a second instance."""
    if factory.one_instance is not None:
        return factory.one_instance
    if factory.task.built_in or is_atari(factory.task.env_id):
        return False
    with ExitStack() as stack:
        stack.callback(_close, first := factory.make())
        if declares_one_instance(first):
            return True
        try:
            stack.callback(_close, factory.make())
        except (InputError, RunError):
            return True
    return False


def recognised(settings: Settings) -> Settings:
    """The settings, with `one_instance` decided."""
    return msgspec.structs.replace(settings, one_instance=opens_once(EnvFactory.of(settings)))


def _close(env: gym.Env) -> None:
    with suppress(Exception):  # Instances that share a world may have closed each other.
        env.close()
