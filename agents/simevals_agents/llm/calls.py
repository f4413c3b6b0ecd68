"""Putting prompts to a model, none of them twice. Each reply is kept on disk as it comes, so a killed run resumes."""

import hashlib
import json
import logging
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from simevals.cache import Cache, Entry
from simevals.core import SimEvalsError
from simevals_agents.llm.prompts import Prompt

_PART = "calls"
_LEAST_ANSWER = 1e-4  # with less probability than this on all the letters together, a reply is no answer
_MOST_UNANSWERED = 0.02  # of the prompts

# Takes a prompt's reply: the probability that the model starts with each letter.
Receive = Callable[[Prompt, np.ndarray], None]


class LanguageModel(Protocol):
    def identity(self) -> str | None:
        """The same only for models that give the same replies; None where that cannot be known."""

    def check(self, prompts: Sequence[Prompt]) -> None:
        """Refuse what can be known to fail, without calling the model."""

    def ask(self, prompts: Sequence[Prompt], receive: Receive) -> None:
        """Hand over each reply as soon as it is known."""


def beliefs_of(model: LanguageModel, prompts: Sequence[Prompt], may_cache: bool) -> np.ndarray:
    """(prompts, letters) of probabilities."""
    identity = model.identity() if may_cache else None
    cache = Cache(identity is not None)
    keys = {prompt: _key(identity, prompt) for prompt in prompts}
    distinct = {key: prompt for prompt, key in keys.items()}
    found = {key: cache.get(_PART, key) for key in distinct}
    replies = {key: entry.arrays["letters"] for key, entry in found.items() if entry is not None}
    unanswered: list[Prompt] = []

    def receive(prompt: Prompt, letters: np.ndarray) -> None:
        if letters.sum() >= _LEAST_ANSWER:
            replies[keys[prompt]] = letters
            cache.put(_PART, keys[prompt], Entry({"letters": letters}))
            return
        replies[keys[prompt]] = np.ones(len(letters))
        unanswered.append(prompt)
        if len(unanswered) > _MOST_UNANSWERED * len(distinct):
            raise SimEvalsError(
                "the model does not start its replies with an option's letter. Choose one that follows instructions, "
                "and does not think aloud first."
            )

    missing = [prompt for key, prompt in distinct.items() if key not in replies]
    if missing:
        model.ask(missing, receive)
    if unanswered:
        message = "%d of %d replies began with no option's letter, and count as guesses."
        logging.getLogger("simevals").warning(message, len(unanswered), len(distinct))
    letters = np.array([replies[keys[prompt]] for prompt in prompts], dtype=float)
    return letters / letters.sum(axis=1, keepdims=True)


def _key(identity: str | None, prompt: Prompt) -> str:
    """SimEvals' own version is no part of it, so that an upgrade does not cost the same calls again."""
    return hashlib.sha256(json.dumps([identity, prompt.turns, prompt.letters]).encode()).hexdigest()[:32]
