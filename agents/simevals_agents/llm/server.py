"""A model behind an OpenAI-compatible server. Nothing is taken from the environment but the key that the user names."""

import ipaddress
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from simevals.core import SimEvalsError, import_extra
from simevals_agents.llm.calls import Receive
from simevals_agents.llm.prompts import MOST_OPTIONS, Prompt

_RETRIES = 6
_LONGEST_COMPLAINT = 400  # characters of a server's error
_LISTS_NO_MODELS = (400, 401, 403, 404, 405, 501)
# The client adds others from OPENAI_* variables, which were set for some other server.
_HEADERS = ("host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent")
_LONE_LETTER = re.compile(r"[\s(\[*]*([A-Z])[\s)\]*.:]*")
_LEADING_LETTER = re.compile(r"[\s(\[*]*([A-Z])(?:[)\]*.:]|\s*$|\s*\n)")


@dataclass(frozen=True)
class Server:
    address: str
    model: str
    key_variable: str | None
    logprobs: bool
    at_once: int

    def __post_init__(self) -> None:
        """No message repeats what was given, since a key may have been pasted there."""
        if not _is_plain_address(self.address):
            raise SimEvalsError(
                "The `server` of llm should be a whole address, such as http://127.0.0.1:8080/v1, with no password or "
                "query in it. For a key, name its environment variable in `key_variable`."
            )

    @property
    def is_on_this_machine(self) -> bool:
        host = urlsplit(self.address).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    def check(self, prompts: Sequence[Prompt]) -> None:
        _library()
        self.key()

    def key(self) -> str:
        if self.key_variable is None:
            return ""
        key = os.environ.get(self.key_variable, "").strip()
        if not re.fullmatch(r"[!-~]+", key):
            raise SimEvalsError(
                "the environment variable that `key_variable` names is not set, or does not hold a key. Give the "
                "variable's name, such as OPENAI_API_KEY, and never the key itself."
            )
        return key

    def identity(self) -> str:
        """A server with one model may answer to any name. It then counts by what it says that it has."""
        with self._client() as client:
            served = _served_models(client)
        others = [] if self.model in served else served
        return repr([self.address.rstrip("/"), self.model, others, self.logprobs])

    def ask(self, prompts: Sequence[Prompt], receive: Receive) -> None:
        with self._client() as client, ThreadPoolExecutor(self.at_once) as pool:
            call = partial(self._call, client, receive)
            # The first goes alone, so that a mistake in the settings costs one call.
            call(prompts[0])
            list(pool.map(call, prompts[1:]))

    def _call(self, client: Any, receive: Receive, prompt: Prompt) -> None:
        one_token = {"max_tokens": 1, "temperature": 1, "logprobs": True, "top_logprobs": MOST_OPTIONS}
        settings = one_token if self.logprobs else {}
        reply = client.chat.completions.create(model=self.model, messages=prompt.messages(), **settings)
        if not getattr(reply, "choices", None):
            raise SimEvalsError(f"{self.address} gave no chat completion. Check the address, which often ends in /v1.")
        read = _letter_probabilities if self.logprobs else _letter_written
        receive(prompt, read(reply.choices[0], prompt.letters))

    @contextmanager
    def _client(self) -> Iterator[Any]:
        """It follows no redirect and uses no proxy, so prompts and the key go to the address and nowhere else."""
        openai, key = _library(), self.key()

        def set_headers(request: Any) -> None:
            for name in [name for name in request.headers if name.lower() not in _HEADERS]:
                del request.headers[name]
            if key:
                request.headers["Authorization"] = f"Bearer {key}"

        hooks = {"request": [set_headers]}
        transport = openai.DefaultHttpxClient(follow_redirects=False, trust_env=False, event_hooks=hooks)
        client = openai.OpenAI(base_url=self.address, api_key="unused", max_retries=_RETRIES, http_client=transport)
        try:
            with client:
                yield client
            return
        except SimEvalsError:
            raise
        except Exception as error:
            complaint = _complaint(error)
        # A server may quote the key. This is raised out here so that no traceback leads back to its words.
        complaint = complaint.replace(key, "<key>") if key else complaint
        raise SimEvalsError(
            f"the call to {self.address} failed ({complaint[:_LONGEST_COMPLAINT].rstrip('.')}). Mend that and run "
            "again; the cache keeps the finished calls."
        )


def _complaint(error: Exception) -> str:
    """The client's own message leaves out what the server said, and why a connection failed."""
    if not hasattr(error, "status_code"):
        return f"{type(error).__name__}: {error.__cause__ or error}"
    body = getattr(error, "body", None)
    said = body.get("message", body) if isinstance(body, dict) else body
    return f"status {error.status_code}: {said or 'no reason given'}"


def _library() -> Any:
    return import_extra("openai", "llm", "calling a server")


def _is_plain_address(address: str) -> bool:
    try:
        parts = urlsplit(address)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_host and parts.scheme in ("http", "https") and not re.search(r"[@?#\s]", address)


def _served_models(client: Any) -> list[str]:
    """Empty if the server keeps no list. Any other failure is tried again, by the client's rules."""
    openai = _library()
    try:
        listed = client.with_options(max_retries=0).models.list()
    except (openai.APIStatusError, openai.APIConnectionError) as error:
        if getattr(error, "status_code", None) in _LISTS_NO_MODELS:
            return []
        listed = client.models.list()
    return sorted(str(model.id) for model in listed.data or ())


def _letter_probabilities(choice: Any, letters: str) -> np.ndarray:
    """A letter that is not among the likeliest tokens gets none."""
    tokens = getattr(choice.logprobs, "content", None)
    if choice.logprobs is None or (tokens and not tokens[0].top_logprobs):
        raise SimEvalsError(
            "the server gives no log-probabilities. Set `logprobs = false` to go by the letter that the model writes."
        )
    probabilities = np.zeros(len(letters))
    for candidate in tokens[0].top_logprobs if tokens else ():
        match = _LONE_LETTER.fullmatch(candidate.token)
        if match and match[1] in letters and candidate.logprob is not None:
            probabilities[letters.index(match[1])] += np.exp(candidate.logprob)
    return probabilities


def _letter_written(choice: Any, letters: str) -> np.ndarray:
    """The "A" of "A fair guess is B" is no answer."""
    match = _LEADING_LETTER.match(choice.message.content or "")
    return np.array([match is not None and match[1] == letter for letter in letters], dtype=float)
