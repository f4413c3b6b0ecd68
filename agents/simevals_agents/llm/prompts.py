"""A participant's way through a study, as conversations with a language model."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np

from simevals.core import BeyondAgent
from simevals.learning import Sessions
from simevals.report import answer_names, as_text, screen, study_rules

MOST_OPTIONS = 20  # as many log-probabilities as OpenAI's protocol gives
_HOW_TO_ANSWER = "Reply with the letter of your answer and nothing else."


class PromptLayout(NamedTuple):
    heading: str
    option: str


# The same words, set out in four ways. A model's answers turn on such trifles, and its intervals must allow for that.
# Each option starts with its letter, since models copy a bracket before it, and only their first token is read.
LAYOUTS = (
    PromptLayout("## {}", "{}. {}"),
    PromptLayout("{}:", "{}) {}"),
    PromptLayout("[{}]", "{} = {}"),
    PromptLayout("**{}**", "{}: {}"),
)


@dataclass(frozen=True)
class Prompt:
    turns: tuple[str, ...]  # the study and the model speak in turn, the study first and last
    letters: str  # of the options
    person: int  # one person's prompts differ only in their last screen

    def messages(self) -> list[dict[str, str]]:
        roles = cycle(("user", "assistant"))
        return [{"role": role, "content": text} for role, text in zip(roles, self.turns, strict=False)]


@dataclass(frozen=True)
class Phrasing:
    """What `simevals export` lets a researcher change."""

    introduction: str
    question: str | None
    answers: Mapping[str, str]


def layout_of(person: int) -> int:
    return person % len(LAYOUTS)


def order_of(person: int, options: int) -> np.ndarray:
    """The class under each letter. Over people, and within each layout, every class comes under every letter."""
    round_number, layout = divmod(person, len(LAYOUTS))
    return np.roll(np.arange(options), round_number + layout)


def prompts_of(sessions: Sessions, wording: Phrasing) -> list[Prompt]:
    """For each person in turn, one for each test trial. It has their practice, and none of their other tests."""
    briefing = sessions.briefing
    assert briefing.answers is not None
    if briefing.width > MOST_OPTIONS:
        raise BeyondAgent(f"it chooses among at most {MOST_OPTIONS} answers, and there are {briefing.width}.")
    letters = ascii_uppercase[: briefing.width]
    question = wording.question or briefing.question
    names = answer_names(
        briefing.answers, sessions.screens.data.is_choice, None if wording.question else question, wording.answers
    )
    buttons = list(names.values())
    feedback = sessions.practice.answers
    rules = study_rules(
        sessions.practice.cases.shape[1], sessions.test.shape[1], briefing.is_enriched, feedback is not None
    )
    lines = [wording.introduction, f"For each case, answer: {question}", *(f"- {rule}" for rule in rules)]
    instructions = "\n".join([*lines, _HOW_TO_ANSWER])

    @cache
    def shown(case: int, is_test: bool, layout: PromptLayout) -> str:
        screens = sessions.test_screens if is_test else sessions.screens
        return as_text(screen(screens, case, names), layout.heading)

    prompts = []
    for person, tested in enumerate(sessions.test):
        layout = LAYOUTS[layout_of(person)]
        order = order_of(person, briefing.width).tolist()
        options = [layout.option.format(letter, buttons[place]) for letter, place in zip(letters, order, strict=True)]
        asking = "\n".join([question, *options])
        turns: list[str] = []
        unsent = [instructions]
        for trial, case in enumerate(sessions.practice.cases[person]):
            unsent += ["Practice case", shown(case, False, layout)]
            if feedback is not None:
                turns += ["\n\n".join([*unsent, asking]), letters[order.index(feedback[person, trial])]]
                unsent = []
        for case in tested:
            last = "\n\n".join([*unsent, "Case that counts", shown(case, True, layout), asking])
            prompts.append(Prompt((*turns, last), letters, person))
    return prompts
