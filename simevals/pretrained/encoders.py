"""Sentence embeddings. Each distinct text is embedded once, and kept on disk by model and content."""

import hashlib
import itertools
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from simevals.cache import store
from simevals.core.errors import blaming, import_extra
from simevals.data.vectors import unit_length
from simevals.pretrained.identity import Revision, folder_digest, hub_revision, object_digest

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_SAVED_TOGETHER = 2048
_WITHOUT_IN_MATCHING = 'To work without one, set `task.encoder` to "lsa" and `task.affinity` to "tfidf".'


class NeuralEncoder:
    """A sentence-transformers model, or its name or folder, which is loaded only if some text is not in the cache.

    `offline` tells the user how to do without it, should it fail to load.
    """

    def __init__(self, model: Any, offline: str = _WITHOUT_IN_MATCHING) -> None:
        self._given = model
        self._offline = offline
        self.name = model if isinstance(model, str) else type(model).__name__
        self._known: dict[str, np.ndarray] = {}
        self._lock = Lock()

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        with self._lock:
            if wanted := [text for text in dict.fromkeys(texts) if text not in self._known]:
                self._fetch(wanted)
        return np.array([self._known[text] for text in texts])

    def content(self) -> str | None:
        """The same only for encoders that give the same vectors; None where that cannot be known."""
        return self._identity

    def check(self) -> None:
        """Refuse now a model that will not load. One with an identity has been found, and may never be needed."""
        if self._identity is None:
            self(["A trial."])

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker loads the same revision, even if the hub has moved on.
        return NeuralEncoder, (self._given, self._offline), {"_known": self._known, "_revision": self._revision}

    def _fetch(self, texts: list[str]) -> None:
        with self._disk() as cache:
            for text in texts if cache else ():
                if found := cache.execute("SELECT vector FROM vectors WHERE key = ?", [_key(text)]).fetchone():
                    self._known[text] = np.frombuffer(found[0], np.float32)
        # Texts of like length share a batch, so little is spent on padding.
        missing = sorted((text for text in texts if text not in self._known), key=len)
        for start in range(0, len(missing), _SAVED_TOGETHER):
            batch = missing[start : start + _SAVED_TOGETHER]
            self._known.update(zip(batch, self._embed(batch), strict=True))
            with self._disk() as cache:
                if cache:
                    rows = [(_key(text), self._known[text].tobytes()) for text in batch]
                    cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    @contextmanager
    def _disk(self) -> Iterator[Any]:
        """A connection, or None. A full disk or a damaged file only costs the work again."""
        if self._identity is None:
            yield None
            return
        with ExitStack() as stack:
            cache = None
            stack.enter_context(suppress(OSError, sqlite3.Error))
            with suppress(OSError, sqlite3.OperationalError):
                store.cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
                self._cache_file.parent.mkdir(exist_ok=True)
                connection = stack.enter_context(closing(sqlite3.connect(self._cache_file, timeout=120)))
                try:
                    connection.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
                    cache = stack.enter_context(connection)
                except sqlite3.OperationalError:
                    raise
                except sqlite3.DatabaseError:
                    self._cache_file.unlink()
            yield cache

    def _embed(self, texts: list[str]) -> np.ndarray:
        """A text longer than the model's window is read in parts, whose vectors are averaged."""
        model = self._model
        with blaming(f"The encoder {self.name}"):
            parts = _parts(model, texts)
            flat = list(itertools.chain.from_iterable(parts))
            vectors = model.encode(flat, batch_size=64, normalize_embeddings=True, show_progress_bar=False)
        weighted = vectors * np.array([max(len(part), 1) for part in flat])[:, None]
        return unit_length(np.add.reduceat(weighted, np.cumsum([0, *map(len, parts)])[:-1])).astype(np.float32)

    @cached_property
    def _model(self) -> Any:
        from simevals.core.stopwatch import start_up  # which loads Numba, and opening a run needs none

        with start_up():
            return self._load() if isinstance(self._given, str) else self._given

    def _load(self) -> Any:
        library = import_extra("sentence_transformers", "text", f"The model {self.name}", self._offline)
        import_module("transformers.utils.logging").disable_progress_bar()
        with blaming(
            f"Loading the model {self.name}",
            f"Check its name and the connection, or give a folder that holds it. {self._offline}",
        ):
            if self._revision is None:
                return library.SentenceTransformer(self.name)
            return library.SentenceTransformer(self._revision.repository, revision=self._revision.commit)

    @cached_property
    def _revision(self) -> Revision | None:
        is_on_hub = isinstance(self._given, str) and not Path(self._given).is_dir()
        return hub_revision(self.name) if is_on_hub else None

    @cached_property
    def _identity(self) -> str | None:
        try:
            versions = [version(library) for library in ("sentence-transformers", "transformers", "tokenizers")]
        except PackageNotFoundError:
            return None
        model: Revision | str | None
        if not isinstance(self._given, str):
            model = object_digest(self._given)
        elif Path(self._given).is_dir():
            model = folder_digest(self._given)
        else:
            model = self._revision
        return None if model is None else _key(repr([model, versions])).hex()

    @property
    def _cache_file(self) -> Path:
        return store.cache_folder() / "embeddings" / f"{self._identity}.sqlite"


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:16]


def _parts(model: Any, texts: list[str]) -> list[list[str]]:
    """Each text in pieces that fit the model's window. A static model has no window."""
    if model.max_seq_length in (None, np.inf):
        return [[text] for text in texts]
    tokens = model.tokenizer(texts, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    window = model.max_seq_length - 8  # room for special tokens, and for a word cut in two
    return [_windows(text, spans, window) for text, spans in zip(texts, tokens["offset_mapping"], strict=True)]


def _windows(text: str, tokens: Sequence[tuple[int, int]], window: int) -> list[str]:
    cuts = [0, *(start for start, _ in tokens[window::window]), len(text)]
    return [text[start:end] for start, end in itertools.pairwise(cuts)]
