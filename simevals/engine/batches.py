"""The work item of a run of episodes that are yet to be made: each is fitted once, explained, and let go."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

from simevals.core.domain import Domain
from simevals.core.episode import Episode
from simevals.core.errors import SimEvalsError, blaming
from simevals.engine import packing
from simevals.engine.explainer_work import attempt, crash_message
from simevals.engine.pieces import Opened, Piece, Truth, stop_if_hopeless
from simevals.engine.work import CRASH_ADVICE, Computed, Found, Slot, Work
from simevals.engine.workers import Workers
from simevals.plugins.registry import Plugin
from simevals.plugins.study import Study

Recipe = Callable[[], Episode]
_EPISODES = 20  # whatever the number of workers, so that cache entries serve any
_FIRST_BATCHES = (1, 4)  # end early, so that the pace of the work is soon known


@dataclass(frozen=True)
class _Batch(Work):
    """Has an entry for its cases, under None, and one for each explainer. A new arm costs only itself and the fits."""

    recipes: dict[int, Recipe]
    explainers: Sequence[Plugin]
    study: Study
    domain: Domain
    crashes: dict[str, str]  # by arm; all batches share it, so that an explainer is not tried again

    part = "explanations"

    def size(self) -> int:
        return len(self.recipes)

    def identities(self) -> Mapping[Slot, Any]:
        study = self.study
        cases = self.recipes, study.holdout, study.confirm
        diagnostics = (study.diagnostics, study.show.model_dump()) if study.diagnostics else None
        shared = cases, study.seed, self.domain, diagnostics
        return {None: cases, **{explainer.name: (explainer, explainer.name, shared) for explainer in self.explainers}}

    def remainder(self, found: Found) -> Self | None:
        settled = found.keys() | self.crashes.keys()
        missing = [explainer for explainer in self.explainers if explainer.name not in settled]
        return replace(self, explainers=missing) if missing or None not in found else None

    def compute(self) -> Computed:
        pieces = [piece for piece in map(self._piece, self.recipes) if piece is not None]
        if not pieces:
            return Computed(None)
        piece = pieces[0].followed_by(pieces[1:])
        parts: dict[Slot, object] = {None: [vars(piece.truth), piece.details, piece.data, piece.score]}
        for arm, panel in piece.explanations.items():
            parts[arm] = [panel, piece.measures[arm]]
        return Computed(piece, {slot: packing.to_entry(part) for slot, part in parts.items()})

    def result(self, found: Found, computed: Piece | None) -> Piece | None:
        """None if this run may see none of the batch's cases."""
        piece = computed
        if piece is None and None in found:
            truth, details, data, score = packing.from_entry(found[None])
            piece = Piece(Truth(**truth), details, data, score)
        if piece is None:
            return None
        for arm, entry in found.items():
            if arm is not None:
                piece.explanations[arm], piece.measures[arm] = packing.from_entry(entry)
        piece.failures.update(self.crashes)
        stop_if_hopeless(piece.failures, len(self.explainers))
        return piece

    def blame(self, survives: Callable[[Work], bool]) -> None:
        if self.explainers and survives(replace(self, explainers=[])):
            for explainer in self.explainers:
                if not survives(replace(self, explainers=[explainer])):
                    self.crashes[explainer.name] = crash_message(explainer)
                    return
        raise SimEvalsError(
            f"The task killed the worker that was making its episodes {min(self.recipes)} to {max(self.recipes)}. "
            + CRASH_ADVICE
        )

    def _piece(self, number: int) -> Piece | None:
        with blaming("The task"):
            opened = Opened(self.recipes[number](), number, self.study, self.domain)
        if opened.piece is not None:
            for explainer in self.explainers:
                opened.add(explainer, attempt(explainer, opened.explained, opened.context(explainer)))
        return opened.piece


def make_pieces(
    recipes: dict[int, Recipe], explainers: Sequence[Plugin], study: Study, domain: Domain, workers: Workers
) -> list[Piece]:
    study = study.model_copy(update={"task": None, "explainers": [], "agents": []})
    numbers = list(recipes)
    crashes = dict[str, str]()
    starts = [0, *_FIRST_BATCHES, *range(_EPISODES, len(numbers), _EPISODES), len(numbers)]
    runs = filter(None, (numbers[start:stop] for start, stop in pairwise(starts)))
    batches = [_Batch({number: recipes[number] for number in run}, explainers, study, domain, crashes) for run in runs]
    pieces = workers.run(batches, ["Fitting and explaining models"] * len(batches), "processes")
    return [piece for piece in pieces if piece is not None]
