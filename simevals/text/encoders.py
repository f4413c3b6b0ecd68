"""Sentence embeddings. Each distinct text is embedded once, and kept on disk by model and content."""

import hashlib
import itertools
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from simevals.cache import store
from simevals.errors import blaming, import_extra

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_SAVED_TOGETHER = 2048


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


class NeuralEncoder:
    """A sentence-transformers model, loaded only if some text is not in the cache."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._known: dict[str, np.ndarray] = {}
        self._lock = Lock()

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        with self._lock:
            if wanted := [text for text in dict.fromkeys(texts) if text not in self._known]:
                self._fetch(wanted)
        return np.array([self._known[text] for text in texts])

    def content(self) -> str:
        return self._cache_file.name

    def __reduce__(self) -> tuple[Any, ...]:
        return NeuralEncoder, (self.name,), {"_known": self._known}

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
            tokens = model.tokenizer(texts, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
            window = model.max_seq_length - 8  # room for special tokens, and for a word cut in two
            parts = [_windows(text, spans, window) for text, spans in zip(texts, tokens["offset_mapping"], strict=True)]
            flat = [part for own in parts for part in own]
            vectors = model.encode(flat, batch_size=64, normalize_embeddings=True, show_progress_bar=False)
        weighted = vectors * np.array([max(len(part), 1) for part in flat])[:, None]
        return unit_length(np.add.reduceat(weighted, np.cumsum([0, *map(len, parts)])[:-1])).astype(np.float32)

    @cached_property
    def _model(self) -> Any:
        offline = 'To work without one, set `task.encoder` to "lsa" and `task.affinity` to "tfidf".'
        library = import_extra("sentence_transformers", "text", f"The model {self.name}", offline)
        import_module("transformers.utils.logging").disable_progress_bar()
        with blaming(
            f"Loading the model {self.name}",
            f"Check its name and the connection, or give a folder that holds it. {offline}",
        ):
            return library.SentenceTransformer(self.name)

    @cached_property
    def _cache_file(self) -> Path:
        # A folder's model may be retrained in place, so its files are part of its identity.
        files = sorted(Path(self.name).rglob("*")) if Path(self.name).is_dir() else []
        identity = repr([self.name, *((path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files)])
        return store.cache_folder() / "embeddings" / f"{_key(identity).hex()}.sqlite"


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:16]


def _windows(text: str, tokens: Sequence[tuple[int, int]], window: int) -> list[str]:
    cuts = [0, *(start for start, _ in tokens[window::window]), len(text)]
    return [text[start:end] for start, end in itertools.pairwise(cuts)]
