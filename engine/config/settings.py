"""Every setting of a run, with its default. A run folder holds them all, resolved.

`components.py` declares which part of a run reads each.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from engine.config.teacher_spec import TeacherSpec

Count = Annotated[int, Meta(ge=1)]
Whole = Annotated[int, Meta(ge=0)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
Weight = Annotated[float, Meta(ge=0, le=1e9)]
Share = Annotated[float, Meta(ge=0, le=1)]
Widths = Annotated[list[Annotated[int, Meta(ge=1, le=4096)]], Meta(max_length=8)]
Mode = Literal["live", "clips", "pairs"]

PERSON = "person"  # the `teacher` of a run that is taught from the console


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    task: str
    method: str = "gairl"
    demos: str = "none"  # where they came from; the run folder holds a copy
    teacher: str = "none"
    control: Literal["shuffled", "constant"] | None = None
    mode: Mode = "clips"
    labels: Whole
    steps: Count
    seed: Whole = 0
    phase: Literal[1, 2] | None = None  # of a method in two parts, the one to run. None: both
    origin: str | None = None  # --from: the policy to start from, or with `phase` 2 a first part
    variant_of: str | None = None  # another task, whose demonstrations and labels may be used
    tensorboard: bool = False  # also write the metrics to the run's tensorboard/ folder

    # Simulators
    env: dict[str, Any] = field(default_factory=dict)  # passed to gymnasium.make
    module_folder: str | None = None  # searched for the task's module, as the working folder is
    step_seconds: Positive | None = None
    observation_names: list[str] | None = None
    one_instance: bool | None = None  # whether the task is a rig. None: find out
    envs: Count = 16
    rollout_steps: Count = 128  # from each environment between updates
    opening_steps: Whole = 0  # the fewest in the first rollout, over all environments
    workers: Whole | None = None  # None: one for each allowed core. 0: no other process
    lag: Literal[0, 1] = 1  # 1: collect the next rollout while learning from this one

    # Networks and learners
    learner: Literal["ddpg", "ppo"] | None = None  # the default method's, on continuous actions
    hidden: Widths = field(default_factory=lambda: [64, 64])
    activation: Literal["tanh", "relu"] = "tanh"
    device: Annotated[str, Meta(pattern=r"^(cpu|cuda(:\d+)?)$")] = "cpu"  # of networks on images
    learning_rate: Positive = 3e-3
    batch_size: Annotated[int, Meta(ge=1, le=2**20)] = 512
    discount: Annotated[float, Meta(gt=0, lt=1)] = 0.995
    gae_lambda: Share = 0.97
    entropy: Weight = 0.0
    initial_std: Positive = 0.7  # of exploration, in half-ranges or a clone's typical actions
    noise_seconds: Weight = 0.05  # how long, in simulated time, an exploring impulse persists
    epochs: Count = 8
    clip_range: Positive = 0.2
    max_kl: Positive = 0.012  # how far an update may move the policy
    updates_per_step: Annotated[float, Meta(gt=0, le=1000)] = 1.0  # of DQN, TD3 and DDPG
    replay_size: Annotated[int, Meta(ge=1, le=100_000_000)] = 200_000
    learning_starts: Whole = 1000  # random steps in the replay before the first update
    target_interval: Count = 128  # updates between copies to DQN's target network
    target_rate: Annotated[float, Meta(gt=0, le=1)] = 0.005  # of TD3's and DDPG's targets
    initial_epsilon: Share = 1.0
    final_epsilon: Share = 0.05
    epsilon_share: Annotated[float, Meta(gt=0, le=1)] = 0.15  # of the run, over which epsilon falls
    double_q: bool = True  # False: the target network both picks and values the next action
    error_limit: Weight = 0.0  # past which an error pulls DQN no harder (Huber). 0: no limit
    anneal: bool = True  # let DQN's learning rate fall to zero over the second half of the run
    pretrain_updates: Whole = 3000  # of DQfD, on the demonstrations alone
    n_step: Count = 10
    margin: Positive = 0.8
    soft_margin: bool = False
    advantage_rate: Share = 1.0  # the share of a TD error's gradient that sets actions apart
    one_step_weight: Weight = 1.0  # these four weigh DQfD's losses, and 0 leaves one out
    n_step_weight: Weight = 1.0
    margin_weight: Weight = 1.0
    l2: Weight = 1e-5
    clone_updates: Count = 1500

    # Rewards
    alpha: Weight = 1.0  # of the human reward
    imitation: Weight = 0.5  # of the discriminator's reward, before any label
    leash: Weight = 1.0  # of the divergence from the clone, before any label
    lasting_leash: Share = 0.0  # the share of DDPG's `leash` that never fades
    goal_value: Weight = 3.0
    fail_value: Weight = 3.0
    clip_steps: Annotated[int, Meta(ge=1, le=60)] = 20
    judged_seconds: Annotated[float, Meta(ge=0, le=5)] = 1.0  # by a live key. 0: an instant
    check_share: Annotated[float, Meta(ge=0, le=0.5)] = 0.0  # of the labels, on whole episodes
    demo_pairs: Count | None = None  # the most that are kept of each demonstration
    idle_minutes: Positive = 30.0  # without a key, after which a waiting engine saves and exits

    # The GAIRL paper's methods
    rl_steps: Whole = 0  # of `steps`, kept for the second part
    rl_label_share: Share = 0.5  # of `labels`, likewise
    rl_rollout_steps: Count = 8  # the second part's `rollout_steps`
    rl_std: Positive = 0.1  # and its `initial_std`
    rl_leash: Weight = 0.0  # the reward that it gives up for a nat of divergence from part 1
    reward_scale: Positive = 1.0  # of its rewards, which sets the scale of its values
    offline_updates: Whole = 0  # of its DQN, on the first part's play, before its first step
    value_updates: Whole = 0  # before those, of a network for states' values. 0: its DQN has none
    copy_actor: bool = False  # whether its TD3 keeps part 1's network and noise, or distils them
    critic_activation: Literal["tanh", "relu"] | None = None  # None: `activation`
    soft_target: bool = False  # DQN's target trails by `target_interval` updates, and is not copied
    play_average: bool = False  # whether its policy is a running average of its network's weights
    first_alpha: Weight = 0.001  # the first part's `alpha`
    gate_accuracy: Share = 0.99  # of the discriminator, at which the first part ends
    gate_after: Share = 0.9  # of the first part's steps, before which it never does
    gail_reward: Literal["penalty", "bonus"] = "penalty"  # log D, or -log(1 - D)
    absorbing: bool = False  # whether D and H go on paying after a termination
    discriminator_updates: Count = 1  # Adam steps for each rollout, each on a share of it
    kept_play: Annotated[int, Meta(ge=0, le=10_000_000)] = 0  # steps of part 1, for part 2's replay
    outcome_reward: Annotated[float, Meta(ge=1, le=1e6)] = 10.0  # N
    ending_share: Annotated[float, Meta(ge=0, lt=1)] = 0.0  # of the clips asked about. 0: by chance
    human_updates: Count = 20  # of the human reward network, for each key
    human_jitter: Weight = 0.0  # noise on the scaled pairs that it is fitted to
    ending_motion: bool = False  # whether it sees how far each number moved in an ending's step
    warm_up_updates: Count = 2000  # of critics, and of TD3's actor, for a policy taken over

    # Learning from preferences
    predictors: Annotated[int, Meta(ge=1, le=32)] = 3
    predictor_updates: Count = 4  # of each predictor, for each key
    queries: Literal["disagreement", "random"] = "disagreement"
    response_noise: Annotated[float, Meta(ge=0, lt=1)] = 0.1  # the share of random answers assumed
    opening_share: Share | None = None  # of the labels, on untrained play. None: an even pace
    hide_ends: bool = False  # The learner sees all episodes as one that never ends.

    @property
    def teacher_spec(self) -> TeacherSpec:
        return TeacherSpec.parse(self.teacher)

    @property
    def starts_from_policy(self) -> bool:
        return bool(self.origin) and self.phase != 2

    @property
    def from_scratch(self) -> bool:
        """Whether it starts from an untrained policy, and so has no skill to lose."""
        return self.demos == "none" and not self.origin

    @property
    def reuses_labels(self) -> bool:
        return self.teacher_spec.kind == "run"

    @property
    def asks_for_labels(self) -> bool:
        return self.teacher_spec.gives_new_labels
