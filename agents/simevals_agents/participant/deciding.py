"""Choosing between one's own view and the model's. People choose more often than they average."""

from collections.abc import Sequence

import numpy as np

from simevals.core import generator
from simevals.learning import Sessions
from simevals_agents.participant.cues import as_shares
from simevals_agents.participant.judgement import Memories, known_answers
from simevals_agents.participant.parameters import Parameters
from simevals_agents.participant.voices import Voice

# Trust stays as it is for a voice this far from guessing towards always being right.
_EXPECTED_SKILL = 0.5
_TINY = 1e-12


def decide(
    sessions: Sessions,
    judgement: np.ndarray,
    voices: Sequence[Voice],
    people: Parameters,
    memories: Memories,
    seed: int,
) -> np.ndarray:
    """(people, test trials) of answers. A voice's trials are the practice ones and then the test ones."""
    test = slice(sessions.practice.cases.shape[1], None)
    trust = people.reliance
    if sessions.test_screens.explanations:
        trust = trust * people.persuasion
    if sessions.briefing.asks_for_model:
        trust = trust * people.deference
    # The voices are all the model's, so two of them carry no more weight than one.
    crowding = np.maximum(sum(voice.ease[:, test] for voice in voices), 1)

    rng = generator(seed, "choices")
    own_answers = _answers(judgement, rng)
    answers, weights = [own_answers], [_confidence(judgement) + _TINY]
    choices, lapses, guesses = rng.random((3, *own_answers.shape))
    for voice in voices:
        heard = _answers(voice.opinions, rng)
        earned = np.exp(people.learning * _credit(heard, sessions, memories))
        answers.append(heard[:, test])
        weights.append(trust * earned * (voice.ease * _confidence(voice.opinions))[:, test] / crowding)

    chances = as_shares(np.stack(weights, axis=-1))
    chosen = (choices[..., None] > np.cumsum(chances, axis=-1)[..., :-1]).sum(axis=-1)
    considered = np.take_along_axis(np.stack(answers, axis=-1), chosen[..., None], axis=-1)[..., 0]
    if sessions.briefing.answers is None:
        careless = np.roll(considered, 1, axis=1)
    else:
        careless = (guesses * sessions.briefing.width).astype(int)
    return np.where(lapses < people.lapse, careless, considered)


def _answers(opinions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The number, or the favoured class. A coin settles ties."""
    if opinions.shape[-1] == 1:
        return opinions[..., 0]
    is_best = opinions == opinions.max(axis=-1, keepdims=True)
    return (is_best * (1 + rng.random(opinions.shape))).argmax(axis=-1)


def _confidence(opinions: np.ndarray) -> np.ndarray:
    """The favoured class's lead, against the lead that this person is used to from the same source."""
    if opinions.shape[-1] == 1:
        return np.ones(opinions.shape[:2])
    ordered = np.sort(opinions, axis=-1)
    lead = ordered[..., -1] - ordered[..., -2]
    return as_shares(lead) * lead.shape[1]


def _credit(heard: np.ndarray, sessions: Sessions, memories: Memories) -> np.ndarray:
    """(people, 1): how much better than expected a voice did on the remembered practice trials."""
    truth = known_answers(sessions.practice)
    said = heard[:, : truth.shape[1]]
    if sessions.briefing.answers is None:
        skill = np.maximum(1 - np.abs(said - truth) / memories.unit[..., 0], -1)
    else:
        chance = 1 / sessions.briefing.width
        skill = ((said == truth) - chance) / (1 - chance)
    return (memories.practice * (skill - _EXPECTED_SKILL)).sum(axis=1, keepdims=True)
