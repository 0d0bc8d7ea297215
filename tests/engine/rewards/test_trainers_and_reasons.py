"""What the default reward model makes of reasons, of several trainers, and of a changed wish."""

import numpy as np
import pytest

from engine.config.settings import Settings
from engine.data.rollout import Rollout
from engine.data.spaces import ObservationNormaliser, Spaces
from engine.data.transitions import Transitions
from engine.feedback.baseline_clips import BaselineClips
from engine.feedback.clips import Clip
from engine.feedback.credit import even_credit
from engine.feedback.journal import Journal
from engine.feedback.label_feed import LabelFeed, shuffled
from engine.feedback.labels import Label
from engine.feedback.quantities import Quantity, makes_sense
from engine.feedback.trainers import trainers
from engine.interfaces.setup import Setup
from engine.rewards.bayesian.model import BayesianRewardModel
from engine.rewards.bayesian.standards import remembered
from engine.service.explain import explain

SETTINGS = Settings(task="toy", labels=0, steps=1)
FIRST, SECOND = Quantity("level", (0,)), Quantity("level", (1,))


def first(seen):
    return seen[:, 0]


class Lessons:
    def __init__(self, folder, size=6, seed=0):
        self.rng, self.size = np.random.default_rng(seed), size
        self.journal = Journal(folder / f"{seed}.jsonl")
        self.baselines = BaselineClips(folder / "usual")
        self.names = [f"obs_{n}" for n in range(size)]
        spaces = Spaces(self.names, 0.05, False, -np.ones(2), np.ones(2))
        unit = ObservationNormaliser(np.zeros(size, "f"), np.ones(size, "f"))
        self.feed = LabelFeed(self.journal, SETTINGS)
        setup = Setup(SETTINGS, spaces, unit, None)
        self.model = BayesianRewardModel(setup, self.feed, self.baselines)

    def clips(self, count, shift=0.0):
        shape = count, 5, self.size
        paths = self.rng.uniform(-1, 1, (count, 1, self.size)) + self.rng.normal(0, 0.01, shape)
        paths[..., 0] += shift
        never, still = np.zeros(4, bool), np.zeros((4, 2), "f")
        return [Transitions(x[:-1], still, x[1:], never, never) for x in paths.astype("f")]

    def rate(self, count, score=first, by="ann", slips=0.1):
        clips = self.clips(max(count, 40))
        scores = np.array([score(each.next_observations).mean() for each in clips])
        good = (scores > np.median(scores)) ^ (self.rng.random(len(clips)) < slips)
        keys = np.where(good, "good", "bad").tolist()
        return self.press(keys, clips[:count], self.baselines.keep(clips), by)

    def press(self, keys, clips, usual, by="ann"):
        shown = [(Clip(each, np.empty((4, 0)), even_credit(4)),) for each in clips]
        keyed = zip(keys, shown, strict=False)
        return self.journal.add(*(Label(0, *each, by, "clips", 0, 0, usual) for each in keyed))

    def tell(self, key, quantity, by="ann"):
        return self.journal.add(Label(0, key, (), by, "clips", 0, 0, None, quantity))[0]

    def correlation(self, score=first):
        steps = Transitions.join(self.clips(200))
        learned = self.model.newest_fit().step_rewards(steps)
        return np.corrcoef(learned, score(steps.next_observations))[0, 1]

    def insight(self):
        steps = Transitions.join(self.clips(200))
        play = Rollout(1, steps, steps.actions, np.zeros(len(steps)), np.empty((len(steps), 0)))
        return explain(self.model.snapshot(), self.journal.in_force(), play, self.names, [])


@pytest.fixture
def lessons(tmp_path):
    return Lessons(tmp_path)


@pytest.mark.parametrize("quantity", [Quantity("size", (77,)), Quantity("separation", (3, 90, 2))])
def test_a_named_quantity_is_used_though_screening_would_drop_it(tmp_path, quantity):
    def score(seen):
        return -quantity.of(seen)

    lessons = Lessons(tmp_path, size=120)
    lessons.rate(10, score)
    assert lessons.correlation(score) < 0.5
    said = lessons.tell("less", quantity)
    assert lessons.correlation(score) > 0.7
    lessons.journal.remove(said.id)
    assert lessons.correlation(score) < 0.5


@pytest.mark.parametrize("wrong", [("less", FIRST), ("neither", FIRST), ("more", SECOND)])
def test_keys_outvote_a_wrong_reason(lessons, wrong):
    lessons.tell(*wrong)
    lessons.rate(70)
    assert lessons.correlation() > 0.85


def test_a_rejected_reason_gives_way_to_another_that_explains_the_keys(lessons):
    lessons.rate(24, lambda seen: seen[:, 0] + seen[:, 1], slips=0)
    before = lessons.correlation()
    lessons.tell("neither", FIRST)
    assert before > 0.4 and lessons.correlation() < 0.2


def test_reasons_earn_confidence_only_with_keys_that_bear_them_out(tmp_path):
    found = []
    for seed, slips in enumerate([0.1, 0.5]):
        lessons = Lessons(tmp_path, seed=seed)
        lessons.rate(20, slips=slips)
        before = lessons.model.newest_fit().confidence
        lessons.tell("more", FIRST)
        found.append((before, lessons.model.newest_fit().confidence))
    assert found[0][1] > found[0][0] and found[1][1] < 0.1


def test_other_models_and_the_shuffled_control_learn_nothing_from_reasons(lessons):
    lessons.rate(3)
    said = [lessons.tell("less", Quantity("size", (n % 6,))) for n in range(20)]
    assert len(lessons.feed.now()) == 3
    assert 5 < [label.key for label in shuffled(said, seed=0)].count("less") < 15


def test_one_who_presses_at_random_does_no_harm_beside_one_who_takes_care(lessons):
    for _ in range(4):
        lessons.rate(15)
        lessons.rate(25, by="bob", slips=0.5)
    snapshot, steps = lessons.model.snapshot(), Transitions.join(lessons.clips(20))
    ann, bob = trainers(lessons.journal, snapshot.reliability, snapshot.concord)
    assert (ann.labels, bob.labels) == (60, 100)
    assert ann.slips < 0.2 and bob.slips > 0.4 and 0.35 < bob.agreement < 0.65
    assert lessons.correlation() > 0.9
    lessons.journal.set_aside("bob")
    alone = lessons.model.snapshot()
    np.testing.assert_array_equal(alone.rewards(steps), snapshot.rewards(steps))
    assert alone.confidence == snapshot.confidence and not alone.reliability


def test_two_who_take_care_agree(lessons):
    lessons.rate(40)
    lessons.rate(40, by="bob")
    snapshot = lessons.model.snapshot()
    assert max(snapshot.reliability.values()) < 0.2 and min(snapshot.concord.values()) > 0.7


@pytest.mark.parametrize("wish", [lambda seen: -seen[:, 0], lambda seen: seen[:, 1]])
def test_older_keys_are_let_go_once_newer_ones_contradict_them(lessons, wish):
    lessons.rate(80)
    assert not lessons.insight().outdated
    lessons.rate(50, wish)
    assert 70 < lessons.insight().outdated < 90
    assert lessons.correlation(wish) > 0.85


@pytest.mark.parametrize("later_slips", [0.1, 0.5])
def test_no_key_is_let_go_for_a_steady_or_a_tired_trainer(tmp_path, later_slips):
    for seed in range(4):
        lessons = Lessons(tmp_path, seed=seed)
        lessons.rate(60)
        lessons.rate(60, slips=later_slips)
        assert not lessons.model.snapshot().outdated


def test_arbitrary_keys_get_no_reasons(tmp_path):
    for seed in range(8):
        lessons = Lessons(tmp_path, seed=seed)
        lessons.rate(21, slips=0.5)
        assert lessons.insight().reasons == []


def test_a_reason_says_which_sign_is_meant_and_how_to_confirm_it(lessons):
    lessons.rate(60, lambda seen: -seen[:, 0])
    (reason,) = lessons.insight().reasons
    assert (reason.phrase, reason.key, reason.quantity) == ("more negative obs_0", "less", FIRST)
    lessons.tell(reason.key, reason.quantity)
    insight = lessons.insight()
    assert insight.reasons[0].answer == "less"
    assert insight.said[0].statement == "obs_0: more negative is better"


@pytest.mark.parametrize(
    ("names", "run", "sensible"),
    [
        ("cart position,cart speed,pole tilt,pole spin", (0, 2, 2), False),
        ("cart position,cart speed,pole tilt,pole spin", (1, 2, 1), False),
        ("peg_0,peg_1,peg_2,hole_0,hole_1,hole_2", (0, 3, 2), True),
        ("peg_0,peg_1,peg_2,hole_0,hole_1,hole_2", (0, 4, 2), False),
        ("peg_0,peg_1,peg_2,hole_0,hole_1,hole_2", (1, 4, 2), True),
        ("cart position,cart speed,pole tilt,pole spin", (1, -1, 2), False),
        ("offset,height,sideways speed,vertical speed", (1, -1, 2), False),
        ("offset,height,sideways speed,vertical speed", (0, -1, 2), True),
        ("offset,height,sideways speed,vertical speed", (2, -1, 2), True),
        ("peg x,peg y,hole x,hole y", (0, 3, 1), False),
        ("obs_0,obs_1,obs_2,obs_3", (0, 2, 1), False),
        ("obs_0,obs_1,obs_2,obs_3", (0, 2, 2), True),
    ],
)
def test_only_a_relation_between_points_is_named(names, run, sensible):
    assert makes_sense(run, names.split(",")) == sensible


@pytest.mark.parametrize("standard", ["play", "latest", "first"])
def test_the_standard_that_a_trainer_rates_against_is_found(lessons, standard):
    shown, rng = [], lessons.rng
    for skill in np.linspace(0, 1, 10):
        play = lessons.clips(40, shift=skill)
        usual, scores = lessons.baselines.keep(play), [x.observations[0, 0] for x in play]
        for clip, score in zip(play[:9], scores, strict=False):
            against = {"play": [], "latest": shown[-5:], "first": shown[:10]}[standard] or scores
            good = (score > np.median(against)) ^ (rng.random() < 0.03)
            lessons.press(["good" if good else "bad"], [clip], usual)
            shown.append(score)
    assert lessons.model.newest_fit().ratings.standard == standard
    assert lessons.correlation() > 0.9


def test_each_trainer_remembers_only_the_clips_that_they_rated():
    def label(by, clips=1):
        return Label(0, "good", (None,) * clips, by, "clips", 0, 0, None)

    labels = [label("ann"), label("bob"), label("ann", clips=2), label("ann")]
    assert remembered("latest", labels) == [[], [], [], [0], [0, 3]]
    assert remembered("play", labels) == [[]] * 5
