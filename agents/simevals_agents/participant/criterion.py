"""Where an explanation's total starts to mean "yes", for people who know how common that answer is."""

from dataclasses import replace

import numpy as np

from simevals.core import FaceValue
from simevals.learning import Sessions


def with_criterion(face: FaceValue, sessions: Sessions) -> FaceValue:
    """Moved so that it says each of two answers as often as people expect that answer. No label is used.

    Without this, bars would call every case above the average a fraud, and a tree of probabilities would call none.
    """
    expected = sessions.briefing.base_rates
    if not isinstance(expected, np.ndarray) or len(expected) != 2 or sessions.screens.data.is_choice:
        return face
    if face.is_relative and expected[0] == expected[1]:
        return face  # the average case already divides a balanced study
    against, towards = face.totals(2).T
    leads, counts = np.unique((towards - against)[sessions.test], return_counts=True)
    if len(leads) < 2:
        return face
    shares_below = np.cumsum(counts)[:-1] / counts.sum()
    nearest = np.abs(shares_below - expected[0]).argmin()
    criterion = (leads[nearest] + leads[nearest + 1]) / 2
    says_something = face.terms.any(axis=1)
    return replace(
        face,
        terms=np.column_stack([face.terms, criterion * says_something]),
        towards=np.column_stack([np.broadcast_to(face.towards, face.terms.shape), np.zeros(len(face.terms), int)]),
    )
