"""What tells one sentence encoder from another. A name does not: models are retrained in place."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

_LIBRARIES = ("sentence_transformers", "transformers", "torch")


@dataclass(frozen=True)
class Revision:
    repository: str
    commit: str


def hub_revision(name: str) -> Revision | None:
    """The hub's latest commit or, offline, the one last downloaded. None if there is neither."""
    # sentence-transformers takes a bare name for one of its own models.
    for repository in [name] if "/" in name else [f"sentence-transformers/{name}", name]:
        with suppress(Exception):  # loading the model reports what is wrong
            from huggingface_hub import snapshot_download
            from huggingface_hub.utils import disable_progress_bars

            disable_progress_bars()
            snapshot = snapshot_download(
                repository,
                allow_patterns=["modules.json", "config.json"],
                cache_dir=os.environ.get("SENTENCE_TRANSFORMERS_HOME"),
            )
            return Revision(repository, Path(snapshot).name)
    return None


def folder_digest(folder: str) -> str | None:
    digests = {}
    try:
        for parent, subfolders, names in os.walk(folder, followlinks=True):
            subfolders[:] = [name for name in subfolders if not name.startswith(".")]  # such as a clone's history
            for path in (Path(parent, name) for name in names):
                with path.open("rb") as file:
                    digests[path.relative_to(folder).as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()


def object_digest(model: Any) -> str | None:
    """Of a loaded model, by what it would save. None if the user's own code is part of it."""
    for part in model.modules():
        is_altered = part._forward_hooks or part._forward_pre_hooks or {"encode", "forward"} & vars(part).keys()
        if is_altered or type(part).__module__.partition(".")[0] not in _LIBRARIES:
            return None
    with TemporaryDirectory() as folder:
        model.save(folder, create_model_card=False)
        return f"{folder_digest(folder)} {model.max_seq_length} {model.truncate_dim}"
