"""How far an agent's forecasts were from people's results, in studies that it was not fitted to."""

from dataclasses import dataclass

from simevals.core.panel import Panel


@dataclass(frozen=True)
class ForecastError:
    """Standard deviations, net of the human studies' own sampling noise."""

    study: float  # shared by all the conditions of a study, so it cancels in a comparison
    condition: float  # each condition's own
    degrees_of_freedom: float  # behind `condition`


@dataclass(frozen=True)
class TrackRecord:
    accuracy: ForecastError  # in shares of right answers
    absolute_error: ForecastError  # in the logarithm of the error
    kinds: tuple[str, ...]  # of the explanations in those studies


def kind_shown(explanation: Panel) -> str:
    """The name by which a track record lists it. A set goes by what it is a set of."""
    description = explanation.description()
    return description.get("members", description)["kind"]
