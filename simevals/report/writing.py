"""The report as a page, and its figures and tables as files."""

import json
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from simevals.cache.store import write_atomically
from simevals.core.errors import SimEvalsError, blaming, suggestion
from simevals.data.identifiers import describe_identifiers
from simevals.report.audit import audited_arms, basis_of_findings, findings
from simevals.report.canvas import FIGURE_FORMATS, inline_svg, write_figure
from simevals.report.folders import own_folder, replacing_files
from simevals.report.gallery import exhibits
from simevals.report.html import render
from simevals.report.methods import describe_cases, methods_of
from simevals.report.privacy import shown_identifiers, without_paths
from simevals.report.readings import baseline_arm, explained_arms, leading_readings, readings_of
from simevals.report.sections import interval_drawings, sections, verdict_sheet
from simevals.report.tables import TABLE_WRITERS, write_tables
from simevals.report.wording import question_of
from simevals.report.written import read_report
from simevals.results.folder import REPORT, REPORT_FILES, identity_in
from simevals.results.result import Result
from simevals.scoring.wording import in_words

FORMATS = (*FIGURE_FORMATS, *TABLE_WRITERS)


def report_page(result: Result, *, gallery: bool = True) -> str:
    result = without_paths(result)
    identifying = shown_identifiers(result, explained_arms(result)) if gallery else {}
    shows_cases = gallery and not identifying
    return render(
        "report.html",
        **_summary(result),
        sections=sections(result),
        findings=findings(result),
        basis_of_findings=basis_of_findings(result),
        audited_arms=audited_arms(result) if shows_cases else [],
        exhibits=exhibits(result) if shows_cases else [],
        identifying=describe_identifiers(identifying),
        question=question_of(result),
        baseline=baseline_arm(result),
        methods=methods_of(result),
        settings=_settings(result.study),
    )


def notebook_page(result: Result) -> str:
    """The first screen and the verdicts, with no styles that would reach the rest of a notebook."""
    result = without_paths(result)
    return render("notebook.html", **_summary(result), verdicts=[*map(verdict_sheet, readings_of(result))])


def _summary(result: Result) -> dict[str, Any]:
    if result.shortlist:
        headline = f"Shortlist: {in_words(result.shortlist)}"
    else:
        headline = "No explanation made the shortlist" if explained_arms(result) else "No explanation was tested"
    return {
        "result": result,
        "headline": headline,
        "cases": describe_cases(result.facts),
        "readings": leading_readings(result),
        "lead": interval_drawings(result)[0],
        "inline_svg": inline_svg,
    }


def _settings(study: dict[str, Any]) -> str:
    """`trained_on` may list the user's row ids."""
    task = {name: value for name, value in study["task"].items() if value is not None and name != "trained_on"}
    return json.dumps(study | {"task": task}, indent=1, ensure_ascii=False)


def write_report(result: Result, path: str | PathLike[str], *, gallery: bool | None = None) -> None:
    """Write the report as one HTML file. Only this study's own report is ever replaced.

    Without the `gallery`, it holds no case from the data. By default it has one, unless the report there has none.

    Args:
        result: From `run`, `evaluate` or `load`.
        path: The file to write.

    >>> task = simevals.get_task("fraud", cases=400, model="logistic")
    >>> result = simevals.run(task, explainers=["shap"], agents=["linear"], jobs=1)
    >>> simevals.write_report(result, "to-share.html", gallery=False)
    """
    path = Path(path)
    with blaming(f"Writing {path}", "Check that the folder exists and has room."):
        earlier = read_report(path)
        if earlier is None and path.exists():
            raise SimEvalsError(f"{path} is not a SimEvals report, so it was left alone. Move it away.")
    if earlier and earlier.identity != result.identity:
        raise SimEvalsError(f"{path} is the report of a different study, so it was left alone. Choose another place.")
    if path.name == REPORT and identity_in(path.parent) not in (None, result.identity):
        raise SimEvalsError(f"{path.parent} holds the result of a different study. Choose another folder.")
    if gallery is None:
        gallery = earlier is None or earlier.has_gallery
    with blaming("Drawing the report"):
        page = report_page(result, gallery=gallery)
    with blaming(f"Writing {path}", "Check that the folder exists and has room."):
        write_atomically(path, lambda draft: draft.write_text(page, encoding="utf-8"))


def check_formats(formats: Sequence[str]) -> None:
    for ending in (ending for ending in formats if ending not in FORMATS):
        raise SimEvalsError(f"There is no format {ending!r}. {suggestion(ending, FORMATS)}")


def write_files(result: Result, folder: str | PathLike[str], formats: Sequence[str] = FORMATS) -> None:
    """Every figure and table in these formats, and the methods paragraph.

    Formats that were written here before are written again too, so that the folder never mixes old results with new.
    """
    check_formats(formats)
    result = without_paths(result)
    folder = Path(folder)
    with blaming("Drawing the report"):
        parts = sections(result)
        methods = methods_of(result)
    drawings = [*interval_drawings(result), *(part.drawing for part in parts if part.drawing)]
    frames = {sheet.name: sheet.frame for part in parts for sheet in part.sheets}
    with own_folder(folder, f"{REPORT_FILES} {result.identity}"), replacing_files(folder) as draft:
        endings = {*formats, *_formats_in(folder)}
        for drawing in drawings:
            write_figure(drawing.make(), draft / drawing.name, endings.intersection(FIGURE_FORMATS))
        write_tables(frames, draft, endings.intersection(TABLE_WRITERS))
        for ending, text in {"txt": methods.text, "tex": methods.latex, "bib": methods.bibtex}.items():
            (draft / f"methods.{ending}").write_text(text, encoding="utf-8")


def refresh_files(result: Result, folder: Path) -> None:
    """A study that is run again may give other figures, such as after an upgrade."""
    if formats := _formats_in(folder):
        write_files(result, folder, formats)


def _formats_in(folder: Path) -> list[str]:
    """Every report has the figure `arms` and the table `verdicts`."""
    figures = [ending for ending in FIGURE_FORMATS if (folder / f"arms.{ending}").exists()]
    tables = [ending for ending in TABLE_WRITERS if (folder / f"verdicts.{ending}").exists()]
    return figures + tables
