"""The loss terms, against values computed by hand."""

from math import e, log

import pytest
import torch

from gesture_ros.training.losses import (
    compress_large_losses,
    compute_auxiliary_loss,
    compute_consistency_loss,
    compute_negative_log_likelihood,
    compute_noise_tolerant_losses,
    compute_peak_loss,
)

GESTURE, NONE_INDEX = 0, 2
LOGITS = torch.tensor([0.1, 0.6, 0.3]).log()


def create_targets(tick_count, gesture_ticks):
    classes = torch.full((1, tick_count), NONE_INDEX)
    classes[0, list(gesture_ticks)] = GESTURE
    return classes


def create_confident_logits(classes):
    return 30.0 * torch.nn.functional.one_hot(classes, 3)


def evaluate_peak_loss(predicted_ticks, target_ticks, *, is_strict=True, is_included=True):
    """Return the peak loss of 24 ticks, which are 2 pooling windows."""
    classes = create_targets(24, target_ticks)
    loss = compute_peak_loss(
        create_confident_logits(create_targets(24, predicted_ticks)),
        classes=classes,
        is_strict_target=torch.full(classes.shape, is_strict),
        loss_mask=torch.full(classes.shape, is_included),
        none_index=NONE_INDEX,
    )
    return loss.item()


@pytest.mark.parametrize(
    ("target", "is_strict", "none_index", "likelihood"),
    [
        (GESTURE, True, NONE_INDEX, 0.1),
        (GESTURE, False, NONE_INDEX, 0.1 + 0.3),
        (NONE_INDEX, True, NONE_INDEX, 0.3),
        (NONE_INDEX, False, NONE_INDEX, 0.3),
        (GESTURE, False, None, 0.1),
    ],
)
def test_likelihood_includes_none_only_for_lenient_gesture_targets(
    target, is_strict, none_index, likelihood
):
    loss = compute_negative_log_likelihood(
        LOGITS,
        classes=torch.tensor(target),
        is_strict_target=torch.tensor(is_strict),
        none_index=none_index,
    )
    assert loss.item() == pytest.approx(-log(likelihood))


def test_losses_above_one_grow_logarithmically():
    losses = compress_large_losses(torch.tensor([0, 0.5, 1, e**2]))
    assert losses.tolist() == pytest.approx([0, 0.5, 1, 3])


def test_noise_tolerant_losses_relax_gestures_and_compress_negatives():
    losses = compute_noise_tolerant_losses(
        torch.tensor([-log(0.1), -log(0.3)]),
        logits=LOGITS.expand(2, 3),
        classes=torch.tensor([GESTURE, NONE_INDEX]),
        is_negative=torch.tensor([False, True]),
        none_index=NONE_INDEX,
    )
    assert losses.tolist() == pytest.approx([-0.8 * log(0.4) - 0.2 * log(0.1), 1 + log(-log(0.3))])


@pytest.mark.parametrize("predicted_ticks", [range(4, 7), range(9, 12), range(4, 12)])
def test_one_peak_anywhere_in_a_gesture_minimises_the_peak_loss(predicted_ticks):
    expected = (-3 * log(1.001) - 2 * log(1.1)) / 2
    loss = evaluate_peak_loss(predicted_ticks, range(4, 12))
    assert loss == pytest.approx(expected, abs=1e-5)


def test_each_repetition_of_a_gesture_needs_its_own_peak():
    target_ticks = [*range(2, 7), *range(14, 19)]
    both_detected = evaluate_peak_loss(target_ticks, target_ticks)
    first_detected = evaluate_peak_loss(range(2, 7), target_ticks)
    assert first_detected - both_detected == pytest.approx(3 * log(1.001 / 0.001) / 2, abs=1e-4)


def test_false_peak_increases_the_peak_loss():
    increase = evaluate_peak_loss(range(15, 18), []) - evaluate_peak_loss([], [])
    assert increase == pytest.approx(log(1.1 / 0.1) / 2, abs=1e-4)


def test_peak_loss_ignores_lenient_short_and_masked_targets():
    baseline = pytest.approx(-log(1.1), abs=1e-5)
    assert evaluate_peak_loss([], range(4, 12), is_strict=False) == baseline
    assert evaluate_peak_loss([], range(4, 6)) == baseline
    assert evaluate_peak_loss(range(15, 18), range(4, 12), is_included=False) == baseline


@pytest.mark.parametrize(
    ("predicted_ticks", "expected"),
    [(range(3, 15), 0), (range(3, 14), 30 / 20), (range(3, 16), (1 + log(30)) / 20)],
)
def test_auxiliary_targets_hold_a_gesture_for_ten_ticks(predicted_ticks, expected):
    loss = compute_auxiliary_loss(
        create_confident_logits(create_targets(20, predicted_ticks)),
        classes=create_targets(20, range(3, 5)),
        loss_mask=torch.ones(1, 20, dtype=torch.bool),
        none_index=NONE_INDEX,
    )
    assert loss.item() == pytest.approx(expected, abs=1e-5)


def test_consistency_loss_ignores_only_the_gestures_that_the_teacher_misses():
    classes = torch.tensor([[1] * 10 + [0] * 5 + [1] * 10])
    missing_teacher = torch.tensor([0.01, 0.99]).expand(1, 25, 2)
    correct_teacher = torch.eye(2)[classes] * 0.98 + 0.01

    def compute_loss(student, teacher):
        return compute_consistency_loss(
            student.log(), teacher_probabilities=teacher, classes=classes, is_gesture=classes == 0
        ).item()

    assert compute_loss(correct_teacher, missing_teacher) == pytest.approx(0, abs=1e-6)
    assert compute_loss(missing_teacher, correct_teacher) > 0.5
