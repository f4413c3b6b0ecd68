"""A person's own view of a case: a few cues, each weighed by how it went with the answer in remembered cases."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from simevals.core import generator
from simevals.learning import Lessons, Sessions
from simevals_agents.participant.cues import Cues, as_shares
from simevals_agents.participant.parameters import Parameters

# A cue's weight is shrunk as if it had also been seen to mean nothing in this many cases.
_SCEPTICISM = 4.0
_TINY = 1e-12


@dataclass(frozen=True)
class Memories:
    """What each person remembers. Weights are (people, cases), and 1 is a case remembered in full."""

    experience: np.ndarray
    practice: np.ndarray
    usual: np.ndarray  # (people, 1, 1): the mean of the remembered answers, if they are numbers
    unit: np.ndarray  # and their standard deviation


def remember(sessions: Sessions, people: Parameters, knowledge: np.ndarray) -> Memories:
    experience = np.clip(knowledge - np.arange(sessions.experience.cases.shape[1]), 0, 1)
    trials_ago = np.arange(sessions.practice.cases.shape[1], 0, -1)
    practice = people.memory**trials_ago * (sessions.practice.answers is not None)
    weights = as_shares(np.hstack([experience, practice]))
    answers = np.hstack([known_answers(sessions.experience), known_answers(sessions.practice)])
    usual = (weights * answers).sum(axis=1, keepdims=True)
    unit = np.sqrt((weights * (answers - usual) ** 2).sum(axis=1, keepdims=True))
    return Memories(experience, practice, usual[..., None], np.maximum(unit, _TINY)[..., None])


def known_answers(lessons: Lessons) -> np.ndarray:
    """Without feedback any answers will do, since the cases have no weight in memory."""
    return np.zeros_like(lessons.cases) if lessons.answers is None else lessons.answers


def judge(sessions: Sessions, cues: Cues, people: Parameters, memories: Memories, seed: int) -> np.ndarray:
    """(people, test trials, width): a number, or the evidence for each class."""
    weights = _cue_weights(sessions, cues, memories)
    mean_squares = (cues.values**2).mean(axis=(0, 1))
    validity = cues.summed((weights**2).sum(axis=2) * mean_squares)
    read = _attend(sessions, cues, validity, people, seed)
    errors = _per_cue(generator(seed, "cue noise").standard_normal, read.shape)
    perceived = (read * (1 + people.noise[..., None] * errors)).astype(np.float32)
    seen = cues.values[sessions.test] * perceived[:, :, None, cues.cue_of]
    evidence = (seen @ weights[:, None]).reshape(*sessions.test.shape, -1)
    if sessions.briefing.answers is not None:
        return sessions.briefing.base_rates + evidence
    # People average what they read and do not regress to the mean: a case that is high on its cues is judged as high.
    strength = (read * np.sqrt(validity)[:, None]).sum(axis=2, keepdims=True)
    return memories.usual + memories.unit * evidence / np.maximum(strength, _TINY)


def _cue_weights(sessions: Sessions, cues: Cues, memories: Memories) -> np.ndarray:
    """(people, columns, answers). Each column is learned by itself, as people allow little for overlap among cues."""
    past_products, past_squares = _sums(sessions, sessions.experience, memories.experience, cues, memories)
    products, squares = _sums(sessions, sessions.practice, memories.practice, cues, memories)
    products += past_products * cues.is_data[:, None]
    squares += past_squares * cues.is_data
    return (products / (squares[..., None] + _SCEPTICISM)).astype(np.float32)


def _sums(
    sessions: Sessions, lessons: Lessons, weights: np.ndarray, cues: Cues, memories: Memories
) -> tuple[np.ndarray, np.ndarray]:
    """Over each person's remembered cases: the sums of column times answer, and of the column's square."""
    people, count = lessons.cases.shape
    cases, candidates, columns = cues.values.shape
    answers = known_answers(lessons)
    width = sessions.briefing.width
    if sessions.briefing.answers is None:
        deviations = (answers[..., None] - memories.usual) / memories.unit
    else:
        deviations = np.eye(width)[answers] - 1 / width
    # In a choice, one set of weights says of each candidate whether it is the answer.
    deviations = deviations.reshape(people, count, candidates, width // candidates)
    rows = cues.values.reshape(cases * candidates, columns)
    places = (lessons.cases[..., None] * candidates + np.arange(candidates)).ravel()
    starts = np.arange(people + 1) * count * candidates

    def summing(amounts: np.ndarray) -> sparse.csr_array:
        remembered = (weights[..., None] * amounts).astype(np.float32)
        return sparse.csr_array((remembered.ravel(), places, starts), shape=(people, len(rows)))

    products = np.stack([summing(amounts) @ rows for amounts in np.moveaxis(deviations, -1, 0)], axis=-1)
    return products, summing(np.ones(candidates)) @ rows**2


def _attend(sessions: Sessions, cues: Cues, validity: np.ndarray, people: Parameters, seed: int) -> np.ndarray:
    """(people, test trials, cues): how fully each is read. The eye goes to what has proved valid or is pointed at."""
    salience = cues.salience(sessions.screens)
    if sessions.test_screens.explanations:
        pointed_at = salience[sessions.test]
    else:
        pointed_at = as_shares(salience[sessions.practice.cases].sum(axis=1, keepdims=True))
    share = people.salience[..., None]
    pull = (1 - share) * as_shares(validity)[:, None] + share * pointed_at
    # A race between exponential clocks draws cues without replacement, in proportion to their pull.
    clocks = _per_cue(generator(seed, "attention").standard_exponential, (*sessions.test.shape, len(cues.cues)))
    return _first_few(clocks / (pull + _TINY), people.attention)


def _first_few(order: np.ndarray, count: np.ndarray) -> np.ndarray:
    """1 for the `count` smallest along the last axis and 0 for the rest. A count of 2.5 gives the third one half."""
    amounts = np.clip(count[..., None] - np.arange(order.shape[-1]), 0, 1)
    taken = np.empty(order.shape, dtype=np.float32)
    np.put_along_axis(taken, np.argsort(order, axis=-1), amounts, axis=-1)
    return taken


def _per_cue(draw: Callable[..., np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """Drawn cue by cue, so that the data's cues get the same luck in every arm."""
    return np.moveaxis(draw((shape[-1], *shape[:-1]), dtype=np.float32), 0, -1)
