"""The loss terms of the gesture networks.

`logits` have the shape (sequences, ticks, classes), and targets and masks (sequences, ticks).
"""

import torch
from torch import Tensor
from torch.nn import functional

PEAK_POOLING_TICKS = 12
_PEAK_SMOOTHING_TICKS = 3
_MIN_TEACHER_PEAK = 0.7
_MISS_WEIGHT = 3
_STRICT_TIMING_WEIGHT = 0.2
_AUXILIARY_HOLD_TICKS = 10


def get_none_mask(classes: Tensor, none_index: int | None) -> Tensor:
    """Return where the class is `none`. Clip mode has no such class, and no `none_index`."""
    if none_index is None:
        return torch.zeros_like(classes, dtype=torch.bool)
    return classes == none_index


def compute_negative_log_likelihood(
    logits: Tensor, *, classes: Tensor, is_strict_target: Tensor, none_index: int | None
) -> Tensor:
    """Return the loss of each tick. Unless its target is strict, `none` is also correct."""
    log_probabilities = logits.log_softmax(-1)
    log_likelihoods = log_probabilities.gather(-1, classes[..., None])[..., 0]
    if none_index is None:
        return -log_likelihoods
    class_or_none = torch.logaddexp(log_likelihoods, log_probabilities[..., none_index])
    return -torch.where(is_strict_target | (classes == none_index), log_likelihoods, class_or_none)


def compress_large_losses(losses: Tensor) -> Tensor:
    """Replace each loss above 1 by 1 + log(loss), which limits the effect of label noise."""
    return losses.clamp(max=1) + losses.clamp(min=1).log()


def compute_noise_tolerant_losses(
    losses: Tensor, *, logits: Tensor, classes: Tensor, is_negative: Tensor, none_index: int | None
) -> Tensor:
    """Relax the timing of gesture targets, and compress the `losses` of negative targets.

    Annotated end times are imprecise, and some negative samples resemble gestures. A network can
    fit such labels exactly only by memorising the clips.
    """
    lenient_losses = compute_negative_log_likelihood(
        logits,
        classes=classes,
        is_strict_target=torch.zeros_like(is_negative),
        none_index=none_index,
    )
    return torch.where(
        is_negative,
        compress_large_losses(losses),
        torch.lerp(lenient_losses, losses, _STRICT_TIMING_WEIGHT),
    )


def compute_peak_loss(
    logits: Tensor, *, classes: Tensor, is_strict_target: Tensor, loss_mask: Tensor, none_index: int
) -> Tensor:
    """Reward one peak anywhere in each gesture segment, and penalise peaks at `none` targets."""
    is_gesture = classes != none_index
    target_probabilities = logits.softmax(-1).gather(-1, classes[..., None])[..., 0]
    false_positive_scores = torch.where(loss_mask & ~is_gesture, 1 - target_probabilities, 0)
    false_peaks = functional.max_pool1d(_smooth_scores(false_positive_scores), PEAK_POOLING_TICKS)

    # A segment is a run of equal classes within one sequence.
    is_segment_start = classes.diff(prepend=classes[:, :1] - 1) != 0
    segment_indices = is_segment_start.flatten().cumsum(0) - 1
    zeros = target_probabilities.new_zeros(target_probabilities.numel())
    gesture_scores = _smooth_scores(torch.where(is_gesture, target_probabilities, 0))
    segment_peaks = zeros.scatter_reduce(0, segment_indices, gesture_scores.flatten(), "amax")
    is_strict_gesture = is_gesture & is_strict_target & loss_mask
    strict_tick_counts = zeros.index_add(0, segment_indices, is_strict_gesture.flatten().float())
    required_peaks = segment_peaks[strict_tick_counts >= _PEAK_SMOOTHING_TICKS]

    miss_loss = -(required_peaks + 1e-3).log().sum()
    false_positive_loss = -(1.1 - false_peaks).log().sum()
    return (_MISS_WEIGHT * miss_loss + false_positive_loss) / false_peaks.numel()


def compute_consistency_loss(
    logits: Tensor, *, teacher_probabilities: Tensor, classes: Tensor, is_gesture: Tensor
) -> Tensor:
    """Return the divergence from the teacher, except during the gestures that it misses."""
    label_probabilities = teacher_probabilities.gather(-1, classes[..., None])[..., 0]
    nearby_peaks = functional.max_pool1d(
        torch.where(is_gesture, label_probabilities, 0),
        2 * PEAK_POOLING_TICKS + 1,
        stride=1,
        padding=PEAK_POOLING_TICKS,
    )
    is_missed = is_gesture & (nearby_peaks < _MIN_TEACHER_PEAK)
    divergences = functional.kl_div(logits.log_softmax(-1), teacher_probabilities, reduction="none")
    return torch.where(is_missed, 0, divergences.sum(-1)).mean()


def _smooth_scores(scores: Tensor) -> Tensor:
    return functional.avg_pool1d(
        scores[:, None], _PEAK_SMOOTHING_TICKS, stride=1, padding=_PEAK_SMOOTHING_TICKS // 2
    )[:, 0]


def compute_auxiliary_loss(
    logits: Tensor, *, classes: Tensor, loss_mask: Tensor, none_index: int
) -> Tensor:
    """Return the cross-entropy with targets that hold each gesture for some ticks after its end.

    The main targets are strict at only a few ticks per gesture, which makes convergence slow.
    """
    ticks = torch.arange(classes.shape[1], device=logits.device)
    gesture_ticks = torch.where(classes != none_index, ticks, -_AUXILIARY_HOLD_TICKS - 1)
    last_gesture_ticks = gesture_ticks.cummax(1).values
    last_gestures = classes.gather(1, last_gesture_ticks.clamp(min=0))
    is_held = ticks - last_gesture_ticks <= _AUXILIARY_HOLD_TICKS
    targets = torch.where(is_held, last_gestures, none_index)
    losses = functional.cross_entropy(logits.transpose(1, 2), targets, reduction="none")
    losses = torch.where(targets == none_index, compress_large_losses(losses), losses)
    return torch.where(loss_mask, losses, 0).sum() / loss_mask.sum().clamp(min=1)
