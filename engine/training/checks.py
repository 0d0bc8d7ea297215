"""Checks on whole episodes: when they are due, what they ask, and which snapshot they choose."""

import threading
from contextlib import suppress
from dataclasses import asdict, astuple, dataclass

from engine.collection.rig import Rig
from engine.collection.whole_episodes import EpisodePlayer, Halted, longest_episode
from engine.config.check_plan import CheckPlan
from engine.data.serialisation import State
from engine.feedback.clips import Clip
from engine.feedback.journal import Journal
from engine.feedback.label_feed import LabelFeed
from engine.feedback.labels import failed_time_outs
from engine.feedback.standings import Standings, Tally
from engine.interfaces.reward_model import RewardModel
from engine.policy.frozen import Policy
from engine.runs.folder import Run
from engine.runs.snapshots import FIRST, Snapshots
from engine.runs.verdict import Verdict
from engine.seeds import Stream, generator
from engine.training.rehearsals import Endings, Rehearsals
from engine.training.schedule import Schedule

SNAPSHOTS = 16  # kept at even intervals over a run's steps
# Of the chance that the newest policy beats the start. Above the first, a check is passed. Below
# the second, training has gone wrong. Between them a few more questions are asked.
PASSED, GONE_WRONG, MOST_MORE = 0.5, 0.15, 4
# The least and the most of the last check that set the newest policy against an earlier one.
RIVAL_SHARES = 0.3, 0.6
TIME_OUT_QUESTIONS = 2  # in a run
MOST_HELD_BACK = 0.2  # of a rig's steps


@dataclass
class _Check:
    step: int
    final: bool
    wanted: int  # labels
    first_id: int  # A label on any clip counts from this one on, so a script may ignore checks.
    alone: bool = False  # whether no earlier snapshot may take its place
    asked: int = 0
    more: int = 0  # how many of `wanted` were added out of doubt


class Checks:
    """The training thread opens and closes a check. Any thread may ask for its questions."""

    def __init__(
        self, run: Run, journal: Journal, human: RewardModel, schedule: Schedule, rig: Rig | None
    ) -> None:
        self.settings, self.journal, self.human = run.settings, journal, human
        self.snapshots, self._schedule = Snapshots(run), schedule
        self._rig = rig
        self._feed = LabelFeed(journal, run.settings)
        watched = not run.settings.teacher_spec.is_simulated
        self._player = EpisodePlayer(run.settings, rig, watched)
        self._rehearsals = Rehearsals(self._player, run.settings.seed)
        self._endings: dict[str, Endings] = {}  # of checked snapshots, as of the latest check
        self._lock = threading.Lock()
        self._check: _Check | None = None
        self._checked: dict[int, str] = {}  # the fingerprints of snapshots, by step
        self._kept_at = 0
        self._spent: list[tuple[int, int]] = []  # each closed check's step, and the labels it took
        self.picked: tuple[int, str] | None = None  # the snapshot that the trainer went back to
        self.trust = 1.0  # the most confidence that the checks allow the reward

    @property
    def _plan(self) -> CheckPlan:
        return CheckPlan(self._schedule.pacing, self.settings.check_share)

    @property
    def under_way(self) -> bool:
        return self._check is not None

    @property
    def awaited(self) -> int:
        if (check := self._check) is None:
            return 0
        left = self._schedule.pacing.labels - len(self.journal)
        return max(0, min(left, check.wanted - self._answered(check)))

    @property
    def labels_kept(self) -> int:
        """How many of the labels that are left belong to checks."""
        plan, done = self._plan, self._checked_at
        last = plan.pacing.steps - self._schedule.held_back
        if self._check and self._check.final:
            return self.awaited
        if done > plan.pacing.from_steps and done + self.settings.envs > last:
            return 0
        ahead = sum(moment > done for moment in plan.moments)
        return self.awaited + ahead * plan.interim_labels + plan.final_labels

    def steps_for(self, questions: int) -> int:
        """The most of the run's budget that so many questions take. Only a rig's take any."""
        return 2 * questions * longest_episode(self._rig.spaces) if self._rig else 0

    def hold_back_steps(self) -> None:
        """Keep enough of a new run's steps for its last check."""
        needed = self.steps_for(self._plan.final_labels * self.settings.asks_for_labels)
        self._schedule.held_back = min(needed, int(MOST_HELD_BACK * self.settings.steps))

    def clip_labels_due(self) -> int:
        """How many labels training needs in all before it goes on, checks apart."""
        schedule, plan = self._schedule, self._plan
        if not (plan.labels and schedule.phase.takes_labels):
            return schedule.labels_due
        spent = sum(count for step, count in self._spent if step > plan.pacing.from_steps)
        due = plan.teaching.labels_due(schedule.steps, self.settings.opening_share) + spent
        return min(due, plan.pacing.labels - self.labels_kept)

    def after_update(self, policy: Policy, ended: bool, asking: bool) -> None:
        """Keep a snapshot and open a check, if either is due."""
        step, plan = self._schedule.steps, self._plan
        due = ended or any(self._checked_at < moment <= step for moment in plan.moments)
        if due and asking and plan.labels and len(self.journal) < plan.pacing.labels:
            self.open(policy, plan.pacing.labels - len(self.journal) if ended else None)
        elif not ended and step >= self._kept_at + plan.pacing.steps / SNAPSHOTS:
            self.keep(policy)

    def open(self, policy: Policy, final_labels: int | None) -> None:
        """Check `policy`: as an interim check, or with `final_labels` as the run's last."""
        self.keep(policy)
        picked = self._picked_step(policy)
        step = picked or self._schedule.steps
        self._checked |= {each: self.snapshots.load(each).fingerprint for each in (FIRST, step)}
        rehearsed = map(self.snapshots.load, self._checked if self._rehearsing else ())
        self._endings = {
            each.fingerprint: self._rehearsals.endings(each, self.human.snapshot())
            for each in rehearsed
        }
        wanted, final = final_labels or self._plan.interim_labels, final_labels is not None
        self._check = _Check(step, final, wanted, self.journal.next_id, alone=bool(picked))

    def conclude(self, asking: bool) -> int | None:
        """Close the check, or add a question to it. Returns a snapshot to go back to, if any."""
        check = self._check
        assert check is not None
        standings, newest = self._standings(), self._checked[check.step]
        judged = Tally.of(self._feed.in_force(), newest, self._checked[FIRST]).total
        chance = standings.chance_better(newest) if judged and not check.final else None
        spare = self._schedule.pacing.labels - len(self.journal) - self.labels_kept
        if chance is not None and chance < PASSED:
            doubtful = chance > GONE_WRONG or judged < MOST_MORE
            if doubtful and asking and spare > 0 and check.more < MOST_MORE:
                check.wanted, check.more = check.wanted + 1, check.more + 1
                return None
        self._spent.append((check.step, self._answered(check)))
        self._check = None
        if chance is not None and chance <= GONE_WRONG:
            self.trust /= 2
            return self._step_of(standings.best)
        if chance is not None and chance >= PASSED:
            self.trust = min(1.0, 2 * self.trust)
        return None

    def questions(self, count: int) -> list[tuple[Clip, ...]]:
        """Up to `count` new questions of the check under way, or none if there is no check."""
        found = []
        with self._lock, suppress(Halted):
            if (check := self._check) is not None:
                for _ in range(min(count, self.awaited)):
                    if self._rig and self._rig.played + self.steps_for(1) > self._plan.pacing.steps:
                        check.wanted -= 1  # The budget has no steps left for it.
                        break
                    place = max(check.asked, self._answered(check))
                    found.append(self._question(check, place))
                    check.asked = place + 1
        return found

    def _question(self, check: _Check, place: int) -> tuple[Clip, ...]:
        rng = generator(self.settings.seed, Stream.CHECKS, len(self._spent), place)
        first, second = map(self.snapshots.load, self._rivals(check, place))
        policies = first, second
        if self._rehearsing:
            pair = self._rehearsals.telling_pair(policies, self.human.snapshot(), rng)
        else:
            pair = self._player.pair(policies, rng)
        # Where the task has a goal, no clip says what running out of time is worth.
        told = sum(x.whole and x.kind == "outcome" for x in self.journal.in_force())
        if told < TIME_OUT_QUESTIONS and not check.final and self._has_goal:
            newest = next(clip for clip in pair if clip.played_by == self._checked[check.step])
            if not newest.terminated and place == 0:
                return (newest,)
        return pair

    @property
    def _has_goal(self) -> bool:
        return any(label.key == "goal" for label in self.journal.in_force())

    @property
    def _rehearsing(self) -> bool:
        """On a rig, episodes that nobody sees would cost steps."""
        return self._has_goal and not self._rig

    def _rivals(self, check: _Check, place: int) -> tuple[int, int]:
        """The last check finds the strongest snapshot, and then sets it against the start."""
        earlier = [
            each for step, each in sorted(self._checked.items()) if FIRST < step < check.step
        ]
        if check.alone or not (check.final and earlier):
            return check.step, FIRST
        standings = self._standings()
        rival, newest = standings.strongest(earlier), self._checked[check.step]
        if place < int(RIVAL_SHARES[standings.in_doubt(rival, newest)] * check.wanted):
            return check.step, self._step_of(rival)
        return self._step_of(standings.strongest([*earlier, newest])), FIRST

    def verdict(self, newest: Policy) -> Verdict:
        """Without a choice between whole episodes, the result is the newest policy."""
        step, labels, last = self._schedule.steps, self._feed.in_force(), newest.fingerprint
        picked = self._picked_step(newest)
        start = self._checked.get(FIRST, "")
        known = set(self._checked.values())
        compared = any(len(x.players) == 2 and set(x.players) <= known for x in labels)
        best = self._standings(last).best if compared and picked is None else last
        tally = Tally.of(labels, last if best == start else best, start)
        if picked is not None:
            step = picked
        elif best != last or best == start:
            step = self._step_of(best)
        simulated = self.settings.teacher_spec.is_simulated
        return Verdict(step, best == last and picked is None, tally, picked is not None, simulated)

    def _picked_step(self, policy: Policy) -> int | None:
        """The snapshot that the trainer went back to, until training has moved on from it."""
        return self.picked[0] if self.picked and self.picked[1] == policy.fingerprint else None

    def _standings(self, *newest: str) -> Standings:
        policies = [self._checked[step] for step in sorted(self._checked)]
        model = self.human.snapshot()
        labels = [label for label in self._feed.in_force() if label.id not in model.outdated]
        # An untrained start is not worth protecting, however unsure the reward is.
        confidence = 1.0 if self.settings.from_scratch else model.confidence
        failed = failed_time_outs(labels)
        goal_rates = {policy: each.goal_rate(failed) for policy, each in self._endings.items()}
        return Standings([*policies, *newest], labels, confidence, model.reliability, goal_rates)

    def _step_of(self, policy: str) -> int:
        return min(step for step, each in self._checked.items() if each == policy)

    @property
    def _checked_at(self) -> int:
        return max(self._checked, default=FIRST)

    def _answered(self, check: _Check) -> int:
        return sum(x.id >= check.first_id for x in self.journal.in_force() if x.clips)

    def keep(self, policy: Policy) -> None:
        """As the snapshot of the present step, unless that has one."""
        if (step := self._schedule.steps) == self._kept_at:
            return
        picked = [self.picked[0]] if self.picked else []
        self.snapshots.keep(step, policy, protected=[*self._checked, *picked])
        self._kept_at, kept = step, self.snapshots.steps()
        self._checked = {each: self._checked[each] for each in kept if each in self._checked}

    def close(self) -> None:
        self._player.close()

    def state(self) -> State:
        return {
            "check": self._check and asdict(self._check),
            "checked": list(self._checked.items()),
            "endings": {policy: astuple(each) for policy, each in self._endings.items()},
            "kept_at": self._kept_at,
            "spent": self._spent,
            "picked": self.picked,
            "trust": self.trust,
        }

    def restore(self, state: State) -> None:
        self._check = state["check"] and _Check(**state["check"])
        self._checked, self._kept_at = dict(state["checked"]), state["kept_at"]
        self._endings = {key: Endings(*each) for key, each in state.get("endings", {}).items()}
        self._spent, self.trust = state["spent"], state["trust"]
        self.picked = state["picked"] and tuple(state["picked"])
