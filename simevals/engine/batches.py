"""The work item of a run of episodes that are yet to be made: each is fitted once, explained, and let go."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from simevals.cache import packing
from simevals.cache.entries import Entry
from simevals.cache.files import files_read
from simevals.cache.keys import Keys, installation
from simevals.cases import Episode
from simevals.domain import Domain
from simevals.engine.explaining import attempt, own_state
from simevals.engine.pieces import Opened, Piece, stop_if_hopeless
from simevals.engine.workers import Workers
from simevals.errors import blaming
from simevals.registry import Plugin
from simevals.study import Study

Recipe = Callable[[], Episode]
_EPISODES = 20  # whatever the number of workers, so that cache entries serve any
_FIRST_BATCHES = (1, 4)  # end early, so that the pace of the work is soon known
_CASES = ("truth", "details", "data", "score")
_PART = "explanations"


@dataclass(frozen=True)
class _Batch:
    recipes: dict[int, Recipe]
    explainers: Sequence[Plugin]
    study: Study
    domain: Domain

    def __len__(self) -> int:
        return len(self.recipes)

    def compute(self, named_files: Sequence[str]) -> tuple[Piece | None, dict[str | None, Entry | None]]:
        """Entries are for each explainer, and under None for the cases."""
        before = [own_state(own) for own in self.explainers]
        with files_read(named_files) as files:
            pieces = [piece for number in self.recipes if (piece := self._piece(number))]
        if not pieces:
            return None, {}
        piece = pieces[0].followed_by(pieces[1:])
        parts: dict[str | None, object] = {None: [getattr(piece, name) for name in _CASES]}
        for own, state in zip(self.explainers, before, strict=True):
            if own.name in piece.explanations and own_state(own) == state:
                parts[own.name] = [piece.explanations[own.name], piece.measures[own.name]]
        return piece, {name: packing.to_entry(part, files) for name, part in parts.items()}

    def _piece(self, number: int) -> Piece | None:
        with blaming("The task"):
            opened = Opened(self.recipes[number](), number, self.study, self.domain)
        for own in self.explainers if opened.piece else ():
            opened.add(own, attempt(own, opened.explained, opened.context(own)))
        return opened.piece


def make_pieces(
    recipes: dict[int, Recipe], explainers: Sequence[Plugin], study: Study, domain: Domain, workers: Workers
) -> list[Piece]:
    """Each explainer's part of a batch is cached alone, so a new arm costs only itself and the fits."""
    study = study.model_copy(update={"task": None, "explainers": [], "agents": []})
    numbers, keys, cache = list(recipes), Keys(), workers.cache
    starts = [0, *_FIRST_BATCHES, *range(_EPISODES, len(numbers), _EPISODES), len(numbers)]
    runs = filter(None, (numbers[start:stop] for start, stop in pairwise(starts)))
    batches = [_Batch({number: recipes[number] for number in run}, explainers, study, domain) for run in runs]
    names = [_names(batch, keys) if cache.enabled else {} for batch in batches]
    found = [
        {arm: packing.from_entry(entry) for arm, name in own.items() if (entry := cache.get(_PART, name))}
        for own in names
    ]
    wanted = {
        place: replace(batch, explainers=missing)
        for place, (batch, known) in enumerate(zip(batches, found, strict=True))
        if (missing := [own for own in explainers if own.name not in known]) or None not in known
    }
    pieces = {place: Piece(*known[None]) for place, known in enumerate(found) if place not in wanted}
    finished = len(pieces)
    for place, (piece, entries) in workers.in_processes(wanted, sorted(keys.named_files)):
        workers.report("Fitting and explaining models", (finished := finished + 1), len(batches))
        for arm, entry in entries.items():
            cache.put(_PART, names[place].get(arm), entry)
        if piece is not None:
            stop_if_hopeless(piece.failures, len(explainers))
            pieces[place] = piece
    for place, piece in pieces.items():
        for arm in filter(None, found[place]):
            piece.explanations[arm], piece.measures[arm] = found[place][arm]
    return [pieces[place] for place in sorted(pieces)]


def _names(batch: _Batch, keys: Keys) -> dict[str | None, str | None]:
    study = batch.study
    if (cases := keys.of(installation(), batch.recipes, study.holdout, study.confirm)) is None:
        return {}
    shared = cases, study.seed, batch.domain, study.diagnostics and (study.diagnostics, study.show.model_dump())
    return {None: cases} | {own.name: keys.of(shared, own.name, own.content()) for own in batch.explainers}
