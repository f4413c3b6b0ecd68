"""A run as a study that people can take."""

import secrets
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from os import PathLike
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd

from simevals.core.blocks import Card
from simevals.core.errors import SimEvalsError, blaming, listing
from simevals.core.printable import printable
from simevals.humans.design import Design, choose_arms
from simevals.humans.key import CHECK, KEY_FILE, PRACTICE, PREVIEW, REPLAY_FOLDER, SCREEN
from simevals.humans.protocol import Defaults
from simevals.humans.publishing import published_content, refuse_identifiers
from simevals.humans.replay_stimuli import stimulus_files, write_files
from simevals.humans.runs import run_with_classes
from simevals.humans.sampling import DEFAULT_CHECKS
from simevals.humans.script import Script
from simevals.humans.website import Delivery, Wording, write_site
from simevals.learning.sessions import is_enriched
from simevals.report.drawing.cards import screen
from simevals.report.drawing.painting import Typeface, paint
from simevals.report.html import render
from simevals.report.tables import write_table
from simevals.results.restoring import observations_of
from simevals.results.result import Result
from simevals.scoring.wording import in_words

_FOLDER = "human-study"


@dataclass(frozen=True)
class Exported:
    folder: Path
    arms: list[str]
    design: Design
    sequences: int
    notes: list[str]
    published: list[str]  # what the site gives away, a line for each kind of content

    def __str__(self) -> str:
        design = self.design
        site = (self.folder / "site" / "index.html").absolute().as_uri()
        lines = [
            f"Wrote a study to {self.folder}: {in_words(self.arms)}, "
            f"{'within' if design.within else 'between'} subjects, "
            f"{design.trials} test trials each from {design.cases} cases, in {self.sequences} sequences.",
            "The site publishes:",
            *(f"- {line}" for line in self.published),
            *(f"Note: {note}" for note in self.notes),
            f"Try it: {site}?participant={PREVIEW}&slot=2",
            "Publish only site/, and keep private/, which holds the answers. README.txt has the rest.",
        ]
        return printable("\n".join(lines))


def export(
    run: Result | str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    arms: Sequence[str] | None = None,
    design: str = "between",
    participants: int | None = None,
    trials: int | None = None,
    cases: int | None = None,
    practice: int | None = None,
    checks: int = DEFAULT_CHECKS,
    mix: str | None = None,
    question: str | None = None,
    answers: Mapping[str, str] | None = None,
    consent: str | PathLike[str] | None = None,
    instructions: str | PathLike[str] | None = None,
    time_limit: float | None = None,
    submit_url: str | None = None,
    completion_url: str | None = None,
    png: bool = True,
    font: str | PathLike[str] | None = None,
    seed: int = 0,
) -> Exported:
    """Write a human study: a site, its private key, and images for survey tools. See docs/human-study.md.

    By default, `trials`, `practice` and `mix` are those of the run's simulated people.

    Args:
        run: A result, or its folder.
        arms: Those to set against the baseline; by default, the shortlist.
        design: "between" gives each participant one arm, and "within" all of them.
        out: The folder to write.
        participants: How many sequences of trials to prepare.
        trials, cases: Test trials for each participant; different test cases in all.
        practice, checks: Trials with feedback before each arm; trials that test attention.
        mix: "balanced" makes each answer equally common, and "natural" keeps the run's mix.
        question, answers: What is asked, and each button's text by its class.
        consent, instructions: Text files for the first pages.
        time_limit: Seconds for each test trial.
        submit_url, completion_url: Where responses are posted; where participants go afterwards.
        png, font: Whether to draw each screen as an image, and in which font.
        seed: Decides the cases and their order.

    >>> task = simevals.get_task("fraud", cases=400, model="logistic")
    >>> result = simevals.run(task, explainers=["shap"], agents=["linear"], jobs=1)
    >>> simevals.export(result, "study", trials=4, participants=8, png=False).arms
    ['score', 'shap']
    """
    result = run_with_classes(run)
    folder = _new_folder(out, run)
    chosen, notes = choose_arms(result, arms)
    refuse_identifiers(result, chosen)
    wording = Wording.of(result, question, answers, consent, instructions)
    delivery = Delivery(time_limit, submit_url, completion_url)
    font_path = None if font is None else Path(font)
    typeface = Typeface(font_path) if png else None
    script = Script.of(
        result, chosen, design=design, participants=participants, trials=trials, cases=cases,
        practice=practice, checks=checks, mix=mix, seed=seed,
    )  # fmt: skip
    layout = script.design
    sequences = script.sequences
    screens = script.screens
    steps = script.steps
    if (trials or layout.trials, cases or layout.cases) != (layout.trials, layout.cases):
        notes.append(f"To stay balanced, the study has {layout.trials} trials each and {layout.cases} cases.")
    notes += Defaults.of(result).notes()
    shown_cases, places = np.unique(screens["case"], return_inverse=True)
    shown = observations_of(result, shown_cases)
    cards = {
        code: screen(shown[arm], place, wording.answers)
        for code, arm, place in zip(screens[SCREEN], screens["arm"], places, strict=True)
    }
    published = published_content(screens, shown, chosen)
    # The mix is told to participants, since a score that is calibrated on rare positives would otherwise mislead.
    enriched = is_enriched(script.pool.mix, script.pool.shares)
    key = script.key(result, wording.options)
    replay = stimulus_files(result, key)
    with blaming(f"Writing to {folder}", "Check that there is room, or choose another folder."):
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(mkdtemp(prefix=".draft-", dir=folder.parent)) / "study"
        try:
            for part in ("site", REPLAY_FOLDER, "responses"):
                (draft / part).mkdir(parents=True)
            (draft / KEY_FILE).write_text(key.as_json(), encoding="utf-8")
            write_files(replay, draft / REPLAY_FOLDER)
            write_site(draft / "site", secrets.token_hex(6), screens, steps, cards, wording, delivery, enriched)
            _write_lists(draft, screens, steps, wording)
            if typeface is not None:
                _write_images(draft / "survey", screens, cards, wording, typeface)
            guide = render(
                "study/README.txt",
                layout=layout,
                sequences=sequences,
                png=png,
                key=KEY_FILE.as_posix(),
                published=published,
            )
            (draft / "README.txt").write_text(guide, encoding="utf-8")
            if folder.exists():
                folder.rmdir()  # which refuses one that has gained files meanwhile
            draft.rename(folder)
        finally:
            shutil.rmtree(draft.parent)
    return Exported(
        folder, chosen, layout, sequences, notes + _cautions(result, wording, typeface, enriched), published
    )


def _new_folder(out: str | PathLike[str] | None, run: Result | str | PathLike[str]) -> Path:
    """Nothing is ever replaced: a key is the only way to read the responses to its site."""
    if out is None:
        base = Path() if isinstance(run, Result) else Path(run)
        names = (_FOLDER if number == 1 else f"{_FOLDER}-{number}" for number in count(1))
        return next(base / name for name in names if not (base / name).exists())
    folder = Path(out)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SimEvalsError(f"{folder} is not empty, and an export replaces nothing. Choose a new folder with --out.")
    return folder


def _write_lists(folder: Path, screens: pd.DataFrame, steps: pd.DataFrame, wording: Wording) -> None:
    answers = np.array(wording.options, dtype=object)[screens["truth"] - 1]
    write_table(screens.assign(answer=answers), folder / "private" / "key.csv")
    write_table(steps, folder / "private" / "assignment.csv")


def _write_images(
    folder: Path, screens: pd.DataFrame, cards: Mapping[str, list[Card]], wording: Wording, typeface: Typeface
) -> None:
    """Images and their manifest come in the order of their random names, and without the answers to tests."""
    (folder / "images").mkdir(parents=True)
    for code in screens[SCREEN]:
        paint(cards[code], typeface).save(folder / "images" / f"{code}.png", compress_level=3)
    answers = pd.Series(np.array(wording.options, dtype=object)[screens["truth"] - 1], screens.index)
    manifest = screens[[SCREEN, "kind", "arm", "set"]].assign(
        image="images/" + screens[SCREEN] + ".png",
        question=answers.map(wording.check_question).where(screens["kind"] == CHECK, wording.question),
        **{f"option_{number}": option for number, option in enumerate(wording.options, 1)},
        feedback=answers.where(screens["kind"] == PRACTICE),
    )
    write_table(manifest, folder / "manifest.csv")


def _cautions(result: Result, wording: Wording, typeface: Typeface | None, enriched: bool) -> list[str]:
    notes = [
        "The cases are synthetic."
        if result.facts["synthetic"]
        else "The site shows cases from your data to anyone who has its address."
    ]
    if not wording.consent:
        notes.append(
            "The consent page has placeholder text. Give the text that your ethics board approved with --consent."
        )
    if all(option.isdigit() for option in wording.options):
        notes.append(f"The buttons read {listing(wording.options)}. Give them words with --answer CLASS=TEXT.")
    if enriched:
        notes.append(
            "Each answer is equally common among the cases, unlike in the run. --mix natural keeps the run's mix."
        )
    if typeface is not None and typeface.missing:
        notes.append(
            f"The images lack the characters {listing(sorted(typeface.missing), 5)}; the site is not affected. "
            "Export again with a --font that has them."
        )
    if typeface is not None and typeface.met_right_to_left:
        notes.append("The images set right-to-left text in the wrong order of words. Use the site for this study.")
    return notes
