"""The report as a page, and its figures and tables as files."""

import json
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simevals.cache.store import write_atomically
from simevals.errors import SimEvalsError, blaming, suggestion
from simevals.report.canvas import FIGURE_FORMATS, inline_svg, write_figure
from simevals.report.folders import own_folder
from simevals.report.gallery import exhibits
from simevals.report.html import GENERATOR, render
from simevals.report.methods import describe_cases, methods_of
from simevals.report.rows import agents_of, baseline_arm, explained_arms
from simevals.report.sections import interval_drawings, sections
from simevals.report.tables import TABLE_WRITERS, write_tables
from simevals.report.wording import question_of
from simevals.scoring.advice import in_words

if TYPE_CHECKING:
    from simevals.result import Result

FORMATS = (*FIGURE_FORMATS, *TABLE_WRITERS)


def report_page(result: "Result", *, gallery: bool = True) -> str:
    return render(
        "report.html",
        **_summary(result),
        sections=sections(result),
        exhibits=exhibits(result) if gallery else [],
        question=question_of(result),
        baseline=baseline_arm(result),
        agent=agents_of(result)[0],
        methods=methods_of(result),
        settings=_settings(result.study),
    )


def notebook_page(result: "Result") -> str:
    """The first screen and the verdicts, with no styles that would reach the rest of a notebook."""
    return render("notebook.html", **_summary(result), verdicts=sections(result)[0].sheets)


def _summary(result: "Result") -> dict[str, Any]:
    if result.shortlist:
        headline = f"Shortlist: {in_words(result.shortlist)}"
    else:
        headline = "No explanation made the shortlist" if explained_arms(result) else "No explanation was tested"
    return {
        "result": result,
        "headline": headline,
        "cases": describe_cases(result.facts),
        "lead": interval_drawings(result)[0],
        "inline_svg": inline_svg,
    }


def _settings(study: dict[str, Any]) -> str:
    """`trained_on` may list the user's row ids."""
    task = {name: own for name, own in study["task"].items() if own is not None and name != "trained_on"}
    return json.dumps(study | {"task": task}, indent=1, ensure_ascii=False)


def write_report(result: "Result", path: str | PathLike[str], *, gallery: bool = True) -> None:
    """Write the report as one HTML file. Without the `gallery`, it holds no case from the data."""
    path = Path(path)
    with blaming(f"Writing {path}", "Check that the folder exists and has room."):
        if path.exists():
            with path.open("rb") as file:
                if GENERATOR.encode() not in file.read(1000):
                    raise SimEvalsError(f"{path} is not a SimEvals report, so it was left alone. Move it away.")
    with blaming("Drawing the report"):
        page = report_page(result, gallery=gallery)
    with blaming(f"Writing {path}", "Check that the folder exists and has room."):
        write_atomically(path, lambda draft: draft.write_text(page, encoding="utf-8"))


def check_formats(formats: Sequence[str]) -> None:
    for ending in (ending for ending in formats if ending not in FORMATS):
        raise SimEvalsError(f"There is no format {ending!r}. {suggestion(ending, FORMATS)}")


def write_files(result: "Result", folder: str | PathLike[str], formats: Sequence[str] = FORMATS) -> None:
    """Every figure and table in these formats, and the methods paragraph."""
    check_formats(formats)
    parts, methods = sections(result), methods_of(result)
    with own_folder(Path(folder)) as place:
        for drawing in [*interval_drawings(result), *(part.drawing for part in parts if part.drawing)]:
            write_figure(drawing.make(), place / drawing.name, [own for own in formats if own in FIGURE_FORMATS])
        frames = {sheet.name: sheet.frame for part in parts for sheet in part.sheets}
        write_tables(frames, place, [own for own in formats if own in TABLE_WRITERS])
        for name, text in (
            ("methods.txt", methods.text),
            ("methods.tex", methods.latex),
            ("methods.bib", methods.bibtex),
        ):
            (place / name).write_text(text, encoding="utf-8")
