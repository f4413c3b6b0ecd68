"""The static site that participants use. Nothing in it names an arm or gives the answer to a test."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pandas as pd

from simevals.core.blocks import Card
from simevals.core.errors import SimEvalsError, blaming
from simevals.core.printable import printable
from simevals.humans.key import CHECK, PRACTICE, PREVIEW, SCREEN, TEST
from simevals.report.html import render
from simevals.report.instructions import INTRODUCTION, study_rules
from simevals.report.wording import answers_of, question_of
from simevals.results.result import Result

_MAX_TEXT_BYTES = 100_000


@dataclass(frozen=True)
class Wording:
    question: str
    answers: dict[str, str]
    consent: list[str]  # paragraphs
    instructions: list[str]

    @classmethod
    def of(
        cls,
        result: Result,
        question: str | None,
        answers: Mapping[str, str] | None,
        consent: str | PathLike[str] | None,
        instructions: str | PathLike[str] | None,
    ) -> "Wording":
        named = answers_of(result, None if question else question_of(result), answers)
        named = {name: printable(text) for name, text in named.items()}
        return cls(printable(question or question_of(result)), named, _paragraphs(consent), _paragraphs(instructions))

    @property
    def options(self) -> list[str]:
        return list(self.answers.values())

    @staticmethod
    def check_question(option: str) -> str:
        return f"This is an attention check. Whatever the case shows, choose “{option}”."


@dataclass(frozen=True)
class Delivery:
    time_limit: float | None
    submit_url: str | None
    completion_url: str | None

    def __post_init__(self) -> None:
        if self.time_limit is not None and not 0 < self.time_limit <= 3600:
            raise SimEvalsError(f"`time_limit` should be above 0 and at most 3,600 seconds. Got {self.time_limit:g}.")
        for name in ("submit_url", "completion_url"):
            address = getattr(self, name)
            if address is not None:
                with blaming(f"Reading `{name}`"):
                    parts = urlsplit(address)
                if parts.scheme not in ("http", "https") or not parts.netloc:
                    raise SimEvalsError(f"`{name}` should be a whole address, starting https://. Got {address!r}.")


def _paragraphs(path: str | PathLike[str] | None) -> list[str]:
    if path is None:
        return []
    with blaming(f"Reading {path}", "Give a text file in UTF-8."):
        if Path(path).stat().st_size > _MAX_TEXT_BYTES:
            raise SimEvalsError(f"{path} is over the limit of {_MAX_TEXT_BYTES:,} bytes. Give a short text file.")
        text = Path(path).read_text(encoding="utf-8-sig").strip()
    if not text:
        raise SimEvalsError(f"{path} is empty. Write the page's text in it.")
    return re.split(r"\n\s*\n", text)


def write_site(
    folder: Path,
    study: str,
    screens: pd.DataFrame,
    steps: pd.DataFrame,
    cards: Mapping[str, list[Card]],
    wording: Wording,
    delivery: Delivery,
    enriched: bool,
) -> None:
    """Data goes in scripts, not JSON files, so that the site also opens from a disk."""

    def write(name: str, text: str) -> None:
        (folder / name).write_text(text, encoding="utf-8")

    (folder / "screens").mkdir()
    for row in screens.itertuples():
        content: dict[str, Any] = {"kind": row.kind, "html": render("screen.html", cards=cards[row.screen])}
        if row.kind == PRACTICE:
            content["answer"] = row.truth
        elif row.kind == CHECK:
            content["question"] = wording.check_question(wording.options[row.truth - 1])
        write(f"screens/{row.screen}.js", f"SCREENS[{json.dumps(row.screen)}] = {json.dumps(content)};\n")
    blocks = steps.groupby(["slot", "block"])[SCREEN].agg(list)
    sequences = [slot_blocks.tolist() for _, slot_blocks in blocks.groupby("slot")]
    settings = {"id": study, "preview": PREVIEW, "question": wording.question, "options": wording.options}
    write("settings.js", f"const STUDY = {json.dumps(settings | asdict(delivery) | {'sequences': sequences})};\n")
    write("study.js", render("study/study.js"))
    counts = steps.loc[steps["slot"] == 1, "kind"].value_counts().to_dict()
    texts = {
        "introduction": wording.instructions or [INTRODUCTION],
        "rules": study_rules(counts.get(PRACTICE, 0), counts[TEST], enriched),
    }
    write("index.html", render("study/index.html", wording=wording, delivery=delivery, counts=counts, **texts))
