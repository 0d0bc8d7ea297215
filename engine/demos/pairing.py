"""Turns a recording into transitions: finds episode ends, their kind, and next observations."""

from dataclasses import replace

import numpy as np

from engine.data.transitions import Array, Transitions
from engine.demos.types import Recording, counted
from engine.errors import InputError

_UNMARKED = (
    "Nothing marks its episodes, so no step is paired with the next and there are no returns. "
    "That is enough for cloning and for the discriminator."
)


def pair_steps(recording: Recording, time_limit: int | None) -> tuple[Transitions, list[str]]:
    """Make transitions from a standardised recording, with notes on what had to be inferred."""
    notes: list[str] = []
    if _is_unmarked(recording):
        never, last = np.zeros((2, len(recording.actions)), bool)
        last[-1] = True
        seen = recording.observations
        return Transitions(seen, recording.actions, seen, never, last, None, never), [_UNMARKED]
    ends = _ends(recording, time_limit, notes)
    terminations = _terminations(recording, ends, time_limit, notes)
    observations, following, followed = _observations(recording, ends, notes)
    steps = Transitions(
        observations,
        recording.actions,
        following,
        terminations,
        ends & ~terminations,
        recording.rewards,
    )
    if followed.all():
        return steps, notes
    following = np.where(followed[:, None], following, observations)
    return replace(steps, next_observations=following, followed=followed), notes


def _marks_time_outs(recording: Recording) -> bool:
    return any(f is not None for f in (recording.truncations, recording.dones, recording.stops))


def _is_unmarked(recording: Recording) -> bool:
    return not (
        _marks_time_outs(recording)
        or (recording.terminations is not None and recording.terminations.any())
        or recording.next_observations is not None
        or len(recording.observations) != len(recording.actions)
    )


def _ends(recording: Recording, time_limit: int | None, notes: list[str]) -> Array:
    ends = np.zeros(len(recording.actions), bool)
    for flags in (recording.terminations, recording.truncations, recording.dones, recording.stops):
        if flags is not None:
            ends |= flags
    if not _marks_time_outs(recording):
        if recording.next_observations is not None:
            ends[:-1] |= ~_continues(recording.next_observations, recording.observations)
            notes.append("Episodes were cut where a step does not start from the one before.")
        elif time_limit and len(recording.observations) == len(ends):
            rows = np.arange(len(ends))
            first = np.maximum.accumulate(np.where(np.roll(ends, 1), rows, 0))
            ends |= (rows - first + 1) % time_limit == 0
            notes.append(f"No time-outs are marked: episodes were cut at {time_limit:,} steps.")
        else:
            notes.append("No time-outs are marked: each episode is taken to run until it ends.")
    if not ends[-1]:
        ends[-1] = True
        notes.append("The last episode is unfinished, and counts as cut off.")
    return ends


def _terminations(
    recording: Recording, ends: Array, time_limit: int | None, notes: list[str]
) -> Array:
    if recording.terminations is not None:
        return recording.terminations
    if recording.dones is None:
        notes.append("No terminations are marked, so every episode counts as cut off.")
        return np.zeros_like(ends)
    if recording.truncations is not None:
        return recording.dones & ~recording.truncations
    # Only the longest episodes can have reached a time limit, so they count as time-outs. The
    # exception is a single longest episode that is shorter than the task's own limit.
    last = np.flatnonzero(ends)
    lengths = np.diff(last, prepend=-1)
    longest = lengths == lengths.max()
    terminations = recording.dones.copy()
    if longest.sum() > 1 or time_limit is None or lengths.max() >= time_limit:
        terminations[last[longest]] = False
        verdict = (
            f"episodes of the greatest length, {counted(lengths.max(), 'step')}, "
            "were taken for time-outs"
        )
    else:
        verdict = f"no episode reaches the task's limit of {time_limit:,} steps"
    notes.append(f"It does not tell time-outs from terminations: {verdict}.")
    return terminations


def _observations(recording: Recording, ends: Array, notes: list[str]) -> tuple[Array, ...]:
    """Each step's observation, the next one, and whether that next one is known."""
    seen, count, episodes = recording.observations, len(ends), int(ends.sum())
    followed = np.ones(count, bool) if recording.followed is None else recording.followed.copy()
    if (following := recording.next_observations) is not None:
        # A vectorised environment auto-resets: its last step returns the next episode's first
        # state.
        last = np.flatnonzero(ends[:-1] & followed[:-1])
        resets = last[_same(following[last], seen[last + 1]) & ~_same(following[last], seen[last])]
        followed[resets] = False
        if len(resets):
            notes.append(
                f"After {counted(len(resets), 'episode')}, the next observation was the start of "
                "another episode. It was left out."
            )
    elif len(seen) == count + episodes:
        rows = np.arange(count) + np.cumsum(ends) - ends
        seen, following = seen[rows], seen[rows + 1]
        notes.append("Each episode has one more observation than actions: its last.")
    elif len(seen) in (count, count + 1):
        followed &= ~ends
        followed[-1] = len(seen) > count
        seen, following = seen[:count], seen[np.minimum(np.arange(count) + 1, len(seen) - 1)]
    else:
        raise InputError(
            f"It has {counted(len(seen), 'observation')} for {counted(count, 'action')} in "
            f"{counted(episodes, 'episode')}. There must be {count:,}, or {count + episodes:,} "
            "with each episode's last."
        )
    if not followed.all():
        missing = counted(count - int(followed.sum()), "step")
        notes.append(f"The next observation is unknown for {missing}, and none was made up.")
    return seen, following, followed


def _same(first: Array, second: Array) -> Array:
    return np.all(first == second, axis=1)


def _continues(following: Array, seen: Array) -> Array:
    return _same(following[:-1], seen[1:])
