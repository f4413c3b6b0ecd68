"""A Transformers model on this machine, causal or encoder-decoder. One pass gives each option's probability."""

import inspect
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from simevals.core import BeyondAgent, SimEvalsError, blaming, import_extra
from simevals.pretrained import folder_digest, hub_revision
from simevals_agents.llm.calls import Receive
from simevals_agents.llm.prompts import Prompt
from simevals_agents.stack import DEVICE

_NO_LIMIT = 10**7  # tokens; a tokenizer with no window states a huge one
_LOADING_ADVICE = "Check its name and the connection, or give a folder that holds a causal or encoder-decoder model."

Tokens = list[int]


@dataclass(frozen=True)
class Local:
    checkpoint: "Checkpoint"
    at_once: int

    def identity(self) -> str | None:
        version = self.checkpoint.version
        return None if version is None else repr([version, _library().__version__, DEVICE.type])

    def check(self, prompts: Sequence[Prompt]) -> None:
        """Each person's longest prompt is tried now, and every prompt when it is asked."""
        for theirs in _by_person(prompts):
            self.checkpoint.tokens_of([max(theirs, key=lambda prompt: len(prompt.turns[-1]))])
        self.checkpoint.letter_tokens(prompts[0].letters)

    @torch.inference_mode()
    def ask(self, prompts: Sequence[Prompt], receive: Receive) -> None:
        checkpoint = self.checkpoint
        letters = checkpoint.letter_tokens(prompts[0].letters)
        for theirs in _by_person(prompts):
            tokens = checkpoint.tokens_of(theirs)
            reader = _Encoding(checkpoint) if checkpoint.config.is_encoder_decoder else _Continuing(checkpoint, tokens)
            # Prompts of like length share a batch, so little is spent on padding.
            by_length = sorted(range(len(theirs)), key=lambda place: len(tokens[place]))
            for start in range(0, len(theirs), self.at_once):
                batch = by_length[start : start + self.at_once]
                logits = reader.next_logits([tokens[place] for place in batch])
                for place, probabilities in zip(batch, logits.double().softmax(dim=-1).cpu().numpy(), strict=True):
                    receive(theirs[place], np.array([probabilities[spellings].sum() for spellings in letters]))


@dataclass(frozen=True)
class Checkpoint:
    """Each part is loaded when first needed, so the weights are not if every reply is in the cache."""

    name: str
    commit: str | None
    version: str | None  # the commit, or the digest of a folder

    @cached_property
    def config(self) -> Any:
        return self._load("AutoConfig")

    @cached_property
    def tokenizer(self) -> Any:
        return self._load("AutoTokenizer")

    @cached_property
    def network(self) -> Any:
        loader = "AutoModelForSeq2SeqLM" if self.config.is_encoder_decoder else "AutoModelForCausalLM"
        network, found = self._load(
            loader, dtype=torch.float32 if DEVICE.type == "cpu" else "auto", output_loading_info=True
        )
        # Transformers would make up the weights of a missing head, and lets a masked model pose as a causal one.
        is_masked = any("Masked" in name for name in self.config.architectures or ())
        if found["missing_keys"] or is_masked:
            raise SimEvalsError(f"{self.name} was not trained to write text. Choose a model that follows instructions.")
        return network.to(DEVICE).eval()

    @property
    def window(self) -> int:
        positions = getattr(self.config.get_text_config(), "max_position_embeddings", None)
        return min(positions or _NO_LIMIT, self.tokenizer.model_max_length)

    def tokens_of(self, prompts: Sequence[Prompt]) -> list[Tokens]:
        is_chat = bool(self.tokenizer.chat_template)
        texts = [self._as_chat(prompt) if is_chat else self._as_document(prompt) for prompt in prompts]
        tokens = self.tokenizer(texts, add_special_tokens=not is_chat, verbose=False)["input_ids"]
        longest = max(map(len, tokens))
        if longest > self.window:
            raise BeyondAgent(
                f"a prompt has {longest:,} tokens, and {self.name} reads at most {self.window:,}. Choose a model with "
                "a longer window, give it less `practice`, or show less."
            )
        return tokens

    def letter_tokens(self, letters: str) -> list[Tokens]:
        """For each letter, the tokens that spell it, with or without a space before."""
        every = []
        for letter in letters:
            spellings = self.tokenizer([letter, f" {letter}"], add_special_tokens=False)["input_ids"]
            single = {tokens[0] for tokens in spellings if len(tokens) == 1} - {self.tokenizer.unk_token_id}
            if not single:
                raise SimEvalsError(f"{self.name} has no token for the letter {letter}. Choose another model.")
            every.append(sorted(single))
        return every

    def _as_chat(self, prompt: Prompt) -> str:
        messages = [message | {"content": self._inert(message["content"])} for message in prompt.messages()]
        # Some templates would print today's date, and others would open a train of thought.
        fixed = {"enable_thinking": False, "date_string": "26 Jul 2024"}
        return self.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True, **fixed)

    def _as_document(self, prompt: Prompt) -> str:
        turns = map(self._inert, prompt.turns)
        return "".join(f" {turn}\n\n" if place % 2 else f"{turn}\nAnswer:" for place, turn in enumerate(turns))

    def _inert(self, text: str) -> str:
        """A case's text may hold a control token, such as the end of a turn. It must stay text."""
        for token in self._control_tokens:
            text = text.replace(token, f"{token[0]} {token[1:]}")
        return text

    @cached_property
    def _control_tokens(self) -> list[str]:
        return [token.content for token in self.tokenizer.added_tokens_decoder.values() if token.special]

    def _load(self, loader: str, **options: Any) -> Any:
        library = _library()
        library.utils.logging.disable_progress_bar()
        with blaming(f"loading the model {self.name}", _LOADING_ADVICE):
            return getattr(library, loader).from_pretrained(
                self.name, revision=self.commit or "main", trust_remote_code=False, **options
            )


def checkpoint_of(name: str) -> Checkpoint:
    """A folder is read again only if one of its files has changed."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        return _checkpoint(name, None)
    stamps = tuple((str(path), path.stat().st_size, path.stat().st_ctime_ns) for path in sorted(folder.rglob("*")))
    return _checkpoint(str(folder.absolute()), stamps)


@lru_cache(maxsize=1)  # every arm asks the same model
def _checkpoint(name: str, stamps: object) -> Checkpoint:
    if stamps is not None:
        return Checkpoint(name, None, folder_digest(name))
    _library()
    revision = hub_revision(name)
    if revision is None:
        return Checkpoint(name, None, None)
    return Checkpoint(revision.repository, revision.commit, revision.commit)


class _Continuing:
    """A causal model that has read the start that these prompts share, once."""

    def __init__(self, checkpoint: Checkpoint, prompts: Sequence[Tokens]) -> None:
        self._network = checkpoint.network
        arguments = inspect.signature(self._network.forward).parameters
        self._picks_positions = "logits_to_keep" in arguments
        self._memory_name = "cache" if "cache" in arguments else "past_key_values"  # by the version of Transformers
        shared = _common_start([tokens[:-1] for tokens in prompts])
        self._memory = None
        if shared and len(prompts) > 1:
            start = self._network.base_model(torch.tensor([shared], device=DEVICE), use_cache=True)
            self._memory = getattr(start, self._memory_name, None)
        self._read = 0 if self._memory is None else len(shared)

    def next_logits(self, prompts: Sequence[Tokens]) -> torch.Tensor:
        """Padding goes last, where a causal model cannot see it, so it needs no mask."""
        endings, lengths = _padded([tokens[self._read :] for tokens in prompts])
        inputs: dict[str, Any] = {}
        if self._memory is not None:
            inputs[self._memory_name] = deepcopy(self._memory)
            inputs[self._memory_name].reorder_cache(torch.zeros_like(lengths))  # a copy for each row
        last = lengths - 1
        if self._picks_positions:
            inputs["logits_to_keep"], last = last.unique(return_inverse=True)
        seen = torch.ones(len(prompts), self._read + endings.shape[1], dtype=torch.long, device=DEVICE)
        logits = self._network(endings, attention_mask=seen, **inputs).logits
        return logits[torch.arange(len(prompts), device=DEVICE), last]


class _Encoding:
    """An encoder reads both ways, so each prompt's start depends on its end and nothing can be shared."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._network = checkpoint.network

    def next_logits(self, prompts: Sequence[Tokens]) -> torch.Tensor:
        tokens, lengths = _padded(prompts)
        seen = torch.arange(tokens.shape[1], device=DEVICE) < lengths[:, None]
        settings = self._network.generation_config
        opening = (settings.decoder_start_token_id, settings.forced_bos_token_id)
        first = [token for token in opening if token is not None]
        start = torch.tensor([first] * len(prompts), device=DEVICE)
        return self._network(tokens, attention_mask=seen.long(), decoder_input_ids=start).logits[:, -1]


def _common_start(prompts: Sequence[Tokens]) -> Tokens:
    places = zip(*prompts, strict=False)
    return [tokens[0] for tokens in takewhile(lambda tokens: len(set(tokens)) == 1, places)]


def _padded(prompts: Sequence[Tokens]) -> tuple[torch.Tensor, torch.Tensor]:
    rows = [torch.tensor(tokens, device=DEVICE) for tokens in prompts]
    lengths = torch.tensor([len(tokens) for tokens in prompts], device=DEVICE)
    return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True), lengths


def _by_person(prompts: Sequence[Prompt]) -> Iterator[list[Prompt]]:
    return (list(theirs) for _, theirs in groupby(prompts, key=lambda prompt: prompt.person))


def _library() -> Any:
    return import_extra("transformers", "llm", "running a model on this machine")
