"""Each loss on numbers worked by hand."""

from math import log

import numpy as np
from pytest import approx
from torch import tensor

from engine.nn import losses


def advantages(terminations, ends):
    rewards, values, next_values = np.array([[[1, 2, 3]], [[4, 2, 6]], [[2, 8, 4]]], np.float32)
    flags = np.array([terminations], bool), np.array([ends], bool)
    return losses.gae(rewards, values, next_values, *flags, 0.5, 0.5)[0].tolist()


def test_advantages_carry_later_errors_back():
    # The one-step errors are -2, 4 and -1, and each passes a quarter of its sum back.
    assert advantages([0, 0, 0], [0, 0, 0]) == [-2 + 3.75 / 4, 4 - 1 / 4, -1]


def test_a_time_out_keeps_the_next_value_but_nothing_of_the_next_episode():
    assert advantages([0, 0, 0], [0, 1, 0]) == [-2 + 4 / 4, 4, -1]


def test_a_termination_drops_the_next_value():
    assert advantages([0, 1, 0], [0, 1, 0]) == [-2, 0, -1]


def test_the_surrogate_weighs_advantages_by_the_change_in_probability():
    assert losses.surrogate(tensor([log(2), log(0.5)]), tensor([3.0, -4.0])) == approx(-(6 - 2) / 2)


def test_clipping_caps_gains_but_not_losses():
    log_ratios = tensor([2, 2, 0.5, 0.5]).log()
    loss = losses.clipped_surrogate(log_ratios, tensor([1.0, -1, 1, -1]), 0.2)
    assert loss == approx(-(1.2 - 2 + 0.5 - 0.8) / 4)


def test_double_q_values_the_networks_choice_by_the_target():
    chooser, valuer = tensor([[1.0, 2], [5, 0]]), tensor([[30.0, 10], [7, 9]])
    targets = losses.double_q_targets(tensor([1.0, 2]), tensor([0.5, 0]), chooser, valuer)
    assert targets.tolist() == [1 + 0.5 * 10, 2]


def test_target_actions_keep_to_the_noise_limit_and_the_bounds():
    blurred = losses.smoothed_target_actions(
        tensor([0.0, 0, 0.75]), tensor([0.25, -3, 0.5]), limit=0.5
    )
    assert blurred.tolist() == [0.25, -0.5, 1]


def test_td3_targets_take_the_lower_critic_row_by_row():
    next_values = tensor([[4.0, 10, 3], [6, 2, 3]])
    targets = losses.clipped_q_targets(tensor([1.0, 1, 1]), tensor([0.5, 0.5, 0]), next_values)
    assert targets.tolist() == [3, 2, 1]


def test_the_discriminator_is_paid_for_high_logits_on_the_expert():
    # D is 3/4 on the expert's step and 1/5 on the agent's.
    loss = losses.discriminator_loss(tensor([log(3)]), tensor([log(1 / 4)]))
    assert loss == approx(-log(3 / 4) - log(4 / 5))
