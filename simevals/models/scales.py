"""What a model's numbers are: probabilities, their logarithms, logits, or plain quantities."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy.special import expit, softmax

from simevals.core.errors import SimEvalsError
from simevals.core.predictor import ModelScale

Probed = Literal["inputs", "weights"]
Probe = Callable[[Probed], np.ndarray]  # a network's outputs when those are extreme

_ROUNDING = 1e-4  # by which a probability may stray beyond 0 or 1
_CLIPPING = 0.05  # by which clipped probabilities may fail to add up to 1
_SATURATED = 0.01  # this near to 0 or 1, and never beyond, an output is being squashed
_WIDE = 0.25  # logits that varied this much would not stay between 0 and 1 by luck


def within_unit_range(outputs: np.ndarray) -> bool:
    return bool(outputs.min() >= -_ROUNDING and outputs.max() <= 1 + _ROUNDING)


def are_distributions(outputs: np.ndarray) -> bool:
    """Whether each row is a probability for each of several classes."""
    return within_unit_range(outputs) and bool(np.abs(outputs.sum(axis=1) - 1).max() <= _CLIPPING)


def are_log_distributions(outputs: np.ndarray) -> bool:
    return bool(outputs.max() <= _ROUNDING) and are_distributions(np.exp(outputs))


def network_scale(sample: np.ndarray, probe: Probe) -> ModelScale:
    """Judge a classifier's outputs on real inputs and, if those leave it open, on extreme ones.

    Logits may happen to lie between 0 and 1 on real inputs, but only probabilities always stay there.
    """
    if sample.shape[1] > 1:
        return _scale_of_several(sample, probe)
    if not within_unit_range(sample) and sample.max() > 0:
        return "logit"
    outputs = np.vstack([sample, probe("inputs")])
    if not within_unit_range(outputs):
        saturates_at_zero = outputs.max() <= 0 and np.sum(outputs > -_SATURATED) > 2
        return "log-probability" if saturates_at_zero else "logit"
    if _spans_unit_range(outputs, probe):
        return "probability"
    raise SimEvalsError(
        f"The network's output stays between {outputs.min():.3g} and {outputs.max():.3g} on any input, so it could "
        'be a probability or a logit. Say which with `model_scale` = "probability" or "logit".'
    )


def is_squashed(sample: np.ndarray, probe: Probe) -> bool:
    """Whether a network's one output is held between 0 and 1, as by a sigmoid."""
    if not within_unit_range(sample):
        return False
    outputs = np.vstack([sample, probe("inputs")])
    return within_unit_range(outputs) and _spans_unit_range(outputs, probe)


def _spans_unit_range(outputs: np.ndarray, probe: Probe) -> bool:
    if outputs.min() < _SATURATED and outputs.max() > 1 - _SATURATED:
        return True
    # Hidden units that saturate keep a logit in a narrow range too, but not under other weights.
    shaken = np.vstack([outputs, probe("weights")])
    return within_unit_range(shaken) and bool(np.ptp(shaken) >= _WIDE)


def _scale_of_several(sample: np.ndarray, probe: Probe) -> ModelScale:
    """Log-probabilities need no telling apart, since they are logits too."""
    if not within_unit_range(sample):
        return "logit"
    outputs = np.vstack([sample, probe("inputs")])
    if not within_unit_range(outputs):
        return "logit"
    if are_distributions(outputs):
        return "probability"
    raise SimEvalsError(
        f"The network's {sample.shape[1]} outputs stay between 0 and 1 but do not add up to 1. Say what they are "
        'with `model_scale` = "probability" or "logit", or "raw" for several targets.'
    )


def as_probabilities(outputs: np.ndarray, scale: ModelScale) -> np.ndarray:
    """A column for each class. One output is that of the second of two classes."""
    if scale == "logit":
        return softmax(outputs, axis=1) if outputs.shape[1] > 1 else expit(outputs * [-1, 1])
    if scale == "log-probability":
        outputs = np.exp(outputs)
    if not within_unit_range(outputs):
        raise SimEvalsError(
            f"The model should give probabilities; it gave {outputs.min():.3g} to {outputs.max():.3g}. If these are "
            'yet to go through a sigmoid or a softmax, set `model_scale` = "logit"; for a quantity, set it to "raw".'
        )
    return outputs if outputs.shape[1] > 1 else np.column_stack([1 - outputs, outputs])
