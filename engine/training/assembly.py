"""Building the parts that the training loop runs, for a new run or a resumed one."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

import msgspec
import numpy as np
import torch
from gymnasium.spaces import Box
from threadpoolctl import threadpool_limits

from engine.collection.collector import Collector
from engine.collection.rig import Rig
from engine.config.budget import reserved
from engine.config.components import LEARNERS
from engine.config.methods import CLONE, Phase, method_of
from engine.config.settings import Settings
from engine.data.relation_search import Demonstrated
from engine.data.serialisation import State
from engine.data.spaces import ObservationNormaliser, Spaces, true_bounds
from engine.data.transitions import Transitions
from engine.envs.make import EnvFactory, check_unchanged, describe
from engine.feedback.journal import Journal
from engine.interfaces.learner import Learner
from engine.interfaces.reward import Reward
from engine.interfaces.setup import Setup
from engine.policy.frozen import Policy
from engine.policy.importing import is_unscaled, rescaled
from engine.rewards.mixture import Mixture
from engine.runs.first_part import FirstPart
from engine.runs.folder import Run
from engine.runs.start import Start
from engine.seeds import Stream, integer
from engine.training.checks import Checks
from engine.training.feedback_source import FeedbackSource
from engine.training.reward_sources import kept_share, reward_model, reward_sources, usable_demos
from engine.training.schedule import Schedule
from engine.training.two_part_schedule import TwoPartSchedule

SURVEY_STEPS = 2048  # of random play, which with the demonstrations sets the observations' scale


@dataclass(frozen=True)
class Assembly:
    """What lasts for the whole run. Each phase has a learner and a mixture of its own."""

    setup: Setup
    collector: Collector | Rig
    feedback: FeedbackSource
    sources: Mapping[str, Reward]
    schedule: Schedule
    checks: Checks
    start: Policy | None  # what a new run starts from
    examples: Transitions | None  # of a given model that is no `Policy`, to clone it from
    resources: ExitStack  # closes the workers and the simulated teacher's environment

    def settings_for(self, phase: Phase) -> Settings:
        settings = self.setup.settings
        own = {key: getattr(settings, other) for key, other in phase.substitutes.items()}
        return msgspec.structs.replace(settings, **own)

    def learner_for(self, phase: Phase, start: Policy | None, from_snapshot: bool) -> Learner:
        component = LEARNERS[phase.learner_for(self.setup.spaces.discrete)]
        setup = replace(self.setup, settings=self.settings_for(phase), from_snapshot=from_snapshot)
        if setup.settings.starts_from_policy:
            setup = replace(setup, from_snapshot=True)
        if phase.learner == CLONE.learner and self.examples is not None:
            setup = replace(setup, demos=self.examples)
        return component.build(setup, start)

    def reward_for(self, phase: Phase) -> Mixture:
        return Mixture(phase.terms, self.sources, self.setup.settings)


def assemble(
    run: Run,
    demos: Transitions | None,
    true_reward: Reward | None,
    saved: State | None,
    rig: Rig | None,
) -> Assembly:
    """`saved` is the checkpoint that the run will go on from. Seeds torch and limits threads.

    `rig` is the run's, if the caller has it open already.
    """
    settings, journal = run.settings, Journal(run.journal_path)
    # These networks are too small to share out, and the other cores have simulators to run.
    torch.set_num_threads(1)
    threadpool_limits(1)
    # Training draws from the CPU's generator alone. `torch.manual_seed` would reseed CUDA's too.
    torch.default_generator.manual_seed(integer(settings.seed, Stream.TORCH))
    whole, demos = demos, usable_demos(settings, demos)
    given = Start.load(run.start_path) if settings.starts_from_policy and not saved else None
    first = FirstPart.load(run) if settings.origin and not (saved or given) else None
    start = first.policy if first else None
    with ExitStack() as resources:
        if settings.one_instance and not rig:
            rig = resources.enter_context(closing(Rig(settings, str(run.folder))))
        collector = rig or resources.enter_context(closing(Collector(settings)))
        if known := Policy.from_state(saved["policy"]) if saved else start:
            check_unchanged(settings, known.spaces, rig.spaces if rig else None)
            setup, steps = Setup(settings, known.spaces, known.normaliser, demos), 0
        elif given and given.policy:
            setup, steps, start = _adopt(settings, collector, demos, given.policy)
        else:
            setup, steps = _survey(settings, collector, demos)
        setup = replace(setup, kept_share=kept_share(demos, whole))
        human = reward_model(run, setup, journal)
        feedback = resources.enter_context(closing(FeedbackSource(run, journal, human)))
        sources = reward_sources(setup, human, true_reward)
        in_parts = any(phase.gate or phase.second_part for phase in method_of(settings).phases)
        schedule = (
            TwoPartSchedule(run, feedback, sources, first) if in_parts else Schedule(settings)
        )
        schedule.steps = steps
        checks = resources.enter_context(closing(Checks(run, journal, human, schedule, rig)))
        parts = (setup, collector, feedback, sources, schedule, checks, start)
        return Assembly(*parts, given.examples if given else None, resources.pop_all())


def _adopt(
    settings: Settings, collector: Collector | Rig, demos: Transitions | None, policy: Policy
) -> tuple[Setup, int, Policy]:
    """Share one scale of observations with a given policy, so that its weights can be copied."""
    if not is_unscaled(policy):
        return Setup(settings, policy.spaces, policy.normaliser, demos), 0, policy
    setup, steps = _survey(settings, collector, demos, policy if demos is None else None)
    return setup, steps, rescaled(policy, setup.spaces, setup.normaliser)


def _survey(
    settings: Settings,
    collector: Collector | Rig,
    demos: Transitions | None,
    player: Policy | None = None,
) -> tuple[Setup, int]:
    """Find the spaces and the observations' scale and relations. Also returns the steps taken."""
    if isinstance(collector, Rig):
        spaces = collector.spaces
    else:
        with closing(EnvFactory.of(settings).make()) as env:
            spaces = describe(env, settings)
    if spaces.frame and demos is None:
        # Random play sees little of a game. By its scale, a later scene would swamp a network.
        black, white = np.zeros(spaces.frame, np.float32), np.full(1, 255, np.float32)
        return Setup(settings, spaces, ObservationNormaliser(black, white), demos), 0
    method, steps = method_of(settings), 0
    seen = [] if demos is None else [demos.observations]
    if isinstance(collector, Collector) and method.plays:
        first_steps = settings.steps - reserved(method.phases[1:], settings)[0]
        length = max(1, min(SURVEY_STEPS, first_steps // 10) // settings.envs)
        collector.start(player or Policy.random(spaces), length)
        survey = collector.take()
        collector.restart()
        seen.append(survey.steps.observations)
        steps = len(survey)
    if isinstance(collector, Rig) and not seen:
        normaliser = _from_bounds(spaces, collector.observation_space)
    else:
        normaliser = ObservationNormaliser.fit(np.vstack(seen))
    if method.clones:
        relations = Demonstrated.find(demos).for_policy()
        normaliser = replace(normaliser, relations=relations)
        spaces = replace(spaces, relation_inputs=relations.input_size)
    return Setup(settings, spaces, normaliser, demos), steps


def _from_bounds(spaces: Spaces, observed: Box) -> ObservationNormaliser:
    """For a rig with no demonstrations: as if each number were spread evenly between its bounds."""
    low, high = true_bounds(observed.low.astype(float), observed.high.astype(float))
    bounded = np.isfinite(low) & np.isfinite(high) & (high > low)
    low, high = np.where(bounded, low, -(3**0.5)), np.where(bounded, high, 3**0.5)
    mean, std = (low + high) / 2, (high - low) / 12**0.5
    return ObservationNormaliser(mean.astype(np.float32), std.astype(np.float32))
