"""The size of the forecasts' errors, from studies that their fits had left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from participants.evidence import Figures
from simevals.core import ForecastError, TrackRecord


@dataclass(frozen=True)
class Miss:
    """One study's errors, and the sampling noise of its people."""

    errors: np.ndarray
    noise: np.ndarray


def track_record(forecasts: Sequence[tuple[Figures, np.ndarray]], kinds: Sequence[str]) -> TrackRecord:
    by_measure = {
        measure: [(figures, predicted) for figures, predicted in forecasts if figures.measure == measure]
        for measure in ("accuracy", "absolute-error")
    }
    accuracy, absolute_error = (
        [Miss(predicted - figures.observed, figures.standard_errors) for figures, predicted in pairs]
        for pairs in by_measure.values()
    )
    # Few studies ask for a number, so the others' errors count too, relative to their share of wrong answers.
    absolute_error += [_in_error_rates(*pair) for pair in by_measure["accuracy"]]
    return TrackRecord(_forecast_error(accuracy), _forecast_error(absolute_error), tuple(sorted(kinds)))


def _in_error_rates(figures: Figures, predicted: np.ndarray) -> Miss:
    wrong = 1 - figures.observed.mean()
    return Miss((figures.observed - predicted) / wrong, figures.standard_errors / wrong)


def _forecast_error(misses: Sequence[Miss]) -> ForecastError:
    """A one-way analysis of variance, with the people's own noise taken out."""
    degrees_of_freedom = sum(len(miss.errors) - 1 for miss in misses)
    squares = sum(((miss.errors - miss.errors.mean()) ** 2).sum() for miss in misses)
    noise = sum((len(miss.errors) - 1) * (miss.noise**2).mean() for miss in misses)
    # An error that is lost in the noise is not thereby zero: it is known only to within its own standard error.
    least = squares / degrees_of_freedom * np.sqrt(2 / degrees_of_freedom)
    condition = max((squares - noise) / degrees_of_freedom, least)
    total = np.mean([(miss.errors**2 - miss.noise**2).mean() for miss in misses])
    return ForecastError(float(np.sqrt(max(total - condition, 0))), float(np.sqrt(condition)), degrees_of_freedom)
