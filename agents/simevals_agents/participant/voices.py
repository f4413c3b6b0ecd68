"""What the model tells a person: through its score, or through an explanation taken at face value."""

from dataclasses import dataclass

import numpy as np

from simevals.core import FaceValue, generator
from simevals_agents.participant.judgement import Memories
from simevals_agents.participant.parameters import Parameters

_MOST_GLANCED = 12  # terms; any smaller ones go unnoticed


@dataclass(frozen=True)
class Voice:
    opinions: np.ndarray  # (people, trials, width): a number, or the evidence for each class
    ease: np.ndarray  # (people, trials): the chance of getting through it without a slip


def hear_score(advice: np.ndarray, cases: np.ndarray) -> Voice:
    return Voice(advice[cases], np.ones(cases.shape))


def read_explanation(
    face: FaceValue, cases: np.ndarray, width: int, people: Parameters, memories: Memories, seed: int
) -> Voice:
    if face.steps is None:
        totals = _glance(face, cases, width, people, seed)
        steps = np.ones(cases.shape)
    else:
        totals, steps = face.totals(width)[cases], face.steps[cases]
    if face.is_relative and width == 1:
        totals = totals + memories.usual
    ease = (1 - people.slip) ** steps
    slips = generator(seed, "slips").random(cases.shape) > ease
    # A slip ends in a plausible answer that has nothing to do with the case, such as the previous trial's.
    return Voice(np.where(slips[..., None], np.roll(totals, 1, axis=1), totals), ease)


def _glance(face: FaceValue, cases: np.ndarray, width: int, people: Parameters, seed: int) -> np.ndarray:
    """The totals of terms that are weighed by eye, all in one step, each with its own error."""
    largest = np.argsort(-np.abs(face.terms), axis=1, kind="stable")[:, :_MOST_GLANCED]
    terms = np.take_along_axis(face.terms, largest, axis=1)[cases]
    towards = np.take_along_axis(np.broadcast_to(face.towards, face.terms.shape), largest, axis=1)[cases]
    errors = generator(seed, "term noise").standard_normal((_MOST_GLANCED, *cases.shape))
    perceived = terms * np.exp(people.noise[..., None] * np.moveaxis(errors, 0, -1)[..., : terms.shape[-1]])
    return FaceValue(perceived, towards).totals(width)
