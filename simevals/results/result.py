"""A study's result, and its folder."""

import json
import os
import warnings
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from simevals.cache.store import write_atomically
from simevals.core.errors import SimEvalsError, blaming
from simevals.results.facts import Facts

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMAT = 2
RESULTS = "results.json"
REPORT = "report.html"
REPORT_FILES = "report-files"
COLUMNS = [
    "arm", "role", "agent", "metric", "score", "score_low", "score_high", "gain", "gain_low", "gain_high",
    "bits", "bits_low", "bits_high", "p", "verdict", "flags", "cases_needed", "detectable",
    "over_placebo", "over_placebo_low", "over_placebo_high", "over_data", "over_data_low", "over_data_high", "log_loss",
]  # fmt: skip
_PER_CASE = ("predictions", "cases", "shown")
FILES = (*(f"{name}.parquet" for name in _PER_CASE), RESULTS)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """docs/results.md describes each part."""

    identity: str
    study: dict[str, Any]
    facts: Facts
    shortlist: list[str]
    contenders: list[str]
    advice: str
    notes: list[str]
    failures: dict[str, str]
    table: pd.DataFrame
    pairs: pd.DataFrame
    slices: pd.DataFrame
    reliance: pd.DataFrame
    curves: pd.DataFrame
    sweeps: pd.DataFrame
    disagreement: pd.DataFrame
    explainers: pd.DataFrame
    predictions: pd.DataFrame
    cases: pd.DataFrame
    shown: pd.DataFrame

    def __repr__(self) -> str:
        from simevals.report.terminal import as_plain_text

        return as_plain_text(self)

    def _repr_html_(self) -> str:
        from simevals.report.writing import notebook_page

        return notebook_page(self)

    def plot(self, agent: str | None = None, *, measure: str = "bits", ax: "Axes | None" = None) -> "Figure":
        """Each arm's interval beside its placebo's, in "bits", or as the task metric's "gain" or "score"."""
        from simevals.report.figures import interval_figure

        return interval_figure(self, agent, measure, ax)

    def save(self, folder: str | os.PathLike[str], *, report: bool = True) -> None:
        """Write the result, and then its report. A report that cannot be made is only a warning.

        A report that is there without its gallery stays so, and any figures and tables beside it are made again.
        """
        folder = Path(folder)
        claim_folder(folder, self.identity)
        document: dict[str, Any] = {"format": FORMAT}
        with blaming(f"Writing to {folder}", "Check that there is room, or choose another folder."):
            folder.mkdir(parents=True, exist_ok=True)
            (claim := folder / f".{self.identity}").touch()  # lets the same study replace an interrupted write
            for field in fields(self):
                name, value = field.name, getattr(self, field.name)
                if name in _PER_CASE:
                    write_atomically(folder / f"{name}.parquet", value.to_parquet)
                else:
                    document[_key(name)] = _records(value) if isinstance(value, pd.DataFrame) else value
            # Written last, so that a folder that has this file is complete.
            text = json.dumps(document, indent=1, allow_nan=False, ensure_ascii=False)
            write_atomically(folder / RESULTS, lambda path: path.write_text(text, encoding="utf-8"))
            claim.unlink(missing_ok=True)
        if not report:
            return
        try:
            with blaming("Loading the report's libraries"):
                from simevals.report.writing import refresh_files, write_report
            write_report(self, folder / REPORT)
            refresh_files(self, folder / REPORT_FILES)
        except SimEvalsError as error:
            warnings.warn(f"The result is saved in {folder}, but its report is not up to date. {error}", stacklevel=2)


def load(folder: str | os.PathLike[str]) -> Result:
    """Open a run's folder."""
    folder = Path(folder)
    document = _read(folder)
    with blaming(f"Reading {folder}", "Run the study again."):
        parts = {name: pd.read_parquet(folder / f"{name}.parquet") for name in _PER_CASE}
        for field in (field for field in fields(Result) if field.name not in _PER_CASE):
            stored = document[_key(field.name)]
            parts[field.name] = pd.DataFrame(stored) if field.type == pd.DataFrame else stored
        result = Result(**parts | {"table": main_table(document["rows"])})
        if result.table.empty or not {"classes", "shown"} <= result.facts.keys() or "task" not in result.study:
            raise ValueError(f"parts of {RESULTS} are missing")
    return result


def opened(run: Result | str | os.PathLike[str]) -> Result:
    return run if isinstance(run, Result) else load(run)


def main_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Format 1 had no `over_data` or `log_loss`, and they are left empty."""
    return pd.DataFrame(rows, columns=COLUMNS).astype(
        dict.fromkeys(["p", *COLUMNS[COLUMNS.index("cases_needed") :]], float)
    )


def claim_folder(folder: Path, identity: str) -> None:
    """Refuse a folder that cannot be written, or that holds files which this study did not make."""
    _check_writable(folder)
    if (folder / RESULTS).exists():
        if _read(folder).get("identity") != identity:
            raise SimEvalsError(
                f"{folder} holds the result of a different study. Choose another `--out`, or delete it."
            )
        return
    claim = folder / f".{identity}"
    if not claim.exists() and (taken := [name for name in _PER_CASE if (folder / f"{name}.parquet").exists()]):
        raise SimEvalsError(f"{folder} already has a file named {taken[0]}.parquet. Choose another `--out`.")


def identity_in(folder: Path) -> str | None:
    """The identity of the study whose result the folder holds, if it holds one."""
    with suppress(SimEvalsError):
        return _read(folder).get("identity")
    return None


def _check_writable(folder: Path) -> None:
    with blaming(f"Checking the folder {folder}", "Choose another `--out`."):
        whole = folder.absolute()
        nearest = next(path for path in (whole, *whole.parents) if path.exists())
        for name in whole.relative_to(nearest).parts:
            (nearest / name).exists()  # raises for a name that is too long, before the work and not after it
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise SimEvalsError(f"Cannot write to {folder}: {nearest} is not a writable folder. Choose another `--out`.")


def _read(folder: Path) -> dict[str, Any]:
    if not os.path.isfile(folder / RESULTS):
        raise SimEvalsError(f"There is no {RESULTS} in {folder}. Give the folder that a run wrote.")
    with blaming(f"Reading {folder / RESULTS}", "It is not a whole SimEvals result; choose another folder."):
        document = json.loads((folder / RESULTS).read_text(encoding="utf-8"))
        if document["format"] not in range(1, FORMAT + 1):
            raise SimEvalsError(
                f"{folder} is in format {document['format']}, and this version reads up to {FORMAT}. Upgrade SimEvals."
            )
    return document


def _key(name: str) -> str:
    return "rows" if name == "table" else name


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
