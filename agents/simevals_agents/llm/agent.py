from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from simevals.core import SimEvalsError
from simevals.learning import Prompted, Responses, Sessions
from simevals.report import INTRODUCTION
from simevals_agents.llm.calls import LanguageModel, beliefs_of
from simevals_agents.llm.prompts import Phrasing, Prompt, layout_of, order_of, prompts_of
from simevals_agents.llm.server import Server

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@dataclass(kw_only=True)
class Llm(Prompted):
    """A language model takes the study as text, on this machine or at a server that you name.

    Args:
        model: A Transformers model's name or folder, or its name at the `server`.
        server: The address of an OpenAI-compatible server. Without it, no case leaves this machine.
        key_variable: The name of the environment variable that holds the server's key. Without it, none is sent.
        logprobs: False goes by the letter that a server's model writes, where it gives no log-probabilities.
        batch: Prompts in one forward pass, or calls under way at once.
        instructions, question, answers: The study's wording, where `export` will be given other than the task's.

    >>> Llm(model="my-model", server="http://127.0.0.1:8080/v1").where()
    'my-model at http://127.0.0.1:8080/v1'
    """

    model: str | None = None
    server: str | None = None
    key_variable: str | None = None
    logprobs: bool = True
    batch: Annotated[int, Field(ge=1, le=256)] = 8
    instructions: str | None = None
    question: str | None = None
    answers: dict[str, str] | None = None
    people: Annotated[int, Field(ge=2, le=5000)] = 16

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.server is not None:
            self._server()
        elif self.key_variable is not None or not self.logprobs:
            raise SimEvalsError("`key_variable` and `logprobs` are for a server. Give llm its address in `server`.")
        else:
            self.model = self.model or DEFAULT_MODEL

    def where(self) -> str:
        if self.server is None:
            return f"{self.model} on this machine"
        leaving = "" if self._server().is_on_this_machine else ", so the screens leave this machine"
        return f"{self.model} at {self.server}{leaving}"

    def check(self, sessions: Sessions) -> None:
        prompts = self.prompts(sessions)
        self._model().check(prompts)

    def respond(self, sessions: Sessions, seed: int) -> Responses:
        people, width = len(sessions.test), sessions.briefing.width
        by_letter = beliefs_of(self._model(), self.prompts(sessions), sessions.may_cache).reshape(people, -1, width)
        orders = np.array([order_of(person, width) for person in range(people)])
        # A tie goes to the earlier letter, and so to each class equally often.
        answers = np.take_along_axis(orders, by_letter.argmax(axis=2), axis=1)
        beliefs = np.take_along_axis(by_letter, np.argsort(orders)[:, None, :], axis=2)
        return Responses(answers, np.array([layout_of(person) for person in range(people)]), beliefs)

    def prompts(self, sessions: Sessions) -> list[Prompt]:
        return prompts_of(sessions, Phrasing(self.instructions or INTRODUCTION, self.question, self.answers or {}))

    def _model(self) -> LanguageModel:
        if self.server is not None:
            return self._server()
        from simevals_agents.llm.local import Local, checkpoint_of  # which loads PyTorch

        return Local(checkpoint_of(str(self.model)), self.batch)

    def _server(self) -> Server:
        if not self.model:
            raise SimEvalsError("Give llm the `model` to ask for at its `server`.")
        return Server(str(self.server), self.model, self.key_variable, self.logprobs, self.batch)
