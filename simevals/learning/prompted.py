"""The interface of a language model that takes a study."""

from abc import abstractmethod
from dataclasses import dataclass

from simevals.core.track_record import ForecastError, TrackRecord
from simevals.learning.respondent import Population
from simevals.learning.sessions import Sessions

# An assumption, and no measure of its distance from people: one model is one subject, however often it is asked, so
# no arm's accuracy is taken to be known to better than a standard deviation of one point.
_LEAST_ERROR = ForecastError(study=0.0, condition=0.01, degrees_of_freedom=1e6)


@dataclass(kw_only=True)
class Prompted(Population):
    """One model plays every person, at the cost of a call for each test trial. It chooses among classes only.

    Every arm is checked, and the calls are counted aloud, before the first is made.
    """

    understands_words = True

    @abstractmethod
    def where(self) -> str:
        """The model and its place, in words that can follow "calls to"."""

    @abstractmethod
    def check(self, sessions: Sessions) -> None:
        """Raise BeyondAgent for an arm that it could not take, or SimEvalsError for bad settings. It makes no call."""

    def allowed_error(self) -> TrackRecord:
        return TrackRecord(_LEAST_ERROR, _LEAST_ERROR, kinds=())

    def content(self) -> None:
        """A model may change under its name, so whole arms are not cached. The agent keeps each call instead."""
