"""A suite's result, and its folder."""

import json
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console

from simevals.report.folders import replacing_files
from simevals.report.html import render
from simevals.report.privacy import without_folders
from simevals.report.tables import as_latex, write_table
from simevals.report.terminal import as_plain_text, grid

PAGE = "leaderboard.html"
_MARKS = {"helps": "+", "small": ".", "hurts": "-", "equivalent": "=", "undecided": "?", "unreadable": "x"}
_KEY = (
    "+ helps, . small gain, - hurts, = equivalent, ? undecided, x unreadable, ! gives the label away, n/a inapplicable"
)


@dataclass(frozen=True)
class _Cell:
    """One method on one study, as the leaderboard shows it."""

    study: str
    arm: str
    verdict: str
    bits: float
    bits_low: float
    bits_high: float
    places: int  # decimal places that suit the study's intervals
    rank: float
    seeds: float
    flags: str
    reason: str

    def text(self, intervals: bool) -> str:
        if self.verdict not in _MARKS:
            return "n/a" if self.verdict == "inapplicable" else self.verdict
        bits, low, high = (f"{value:z.{self.places}f}" for value in (self.bits, self.bits_low, self.bits_high))
        mark = "!" if "encodes-label" in self.flags else _MARKS[self.verdict]
        return f"{bits} [{low}, {high}] {mark}" if intervals else f"{bits} {mark}"


@dataclass(frozen=True)
class _Section:
    """What the page says of one study."""

    name: str
    facts: Any  # its first row of the long table that ran, or None
    reports: list[tuple[int, str]]  # each seed's
    details: pd.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Benchmark:
    """docs/benchmarks.md describes each part."""

    about: dict[str, Any]
    table: pd.DataFrame
    leaderboard: pd.DataFrame
    stability: pd.DataFrame
    notes: list[str]

    @property
    def headline(self) -> pd.DataFrame:
        """The leaderboard for each study's first agent."""
        board = self.leaderboard
        return board[board["agent"] == board.groupby("study")["agent"].transform("first")]

    def grid(self, intervals: bool = True) -> pd.DataFrame:
        """Methods by studies, as text."""
        cells = self.headline.assign(text=[cell.text(intervals) for cell in self._cells()])
        wide = cells.pivot(index="arm", columns="study", values="text")
        return wide.loc[self._methods(), cells["study"].unique()].fillna("").rename_axis(index="method", columns=None)

    def __repr__(self) -> str:
        return as_plain_text(Benchmark.show, self)

    def show(self, screen: Console) -> None:
        wide = self.grid(intervals=False)
        across = max((screen.width - 24) // 16, 1)
        for first in range(0, wide.shape[1], across):
            part = wide.iloc[:, first : first + across]
            part = part[(part != "n/a").any(axis=1) | part.index.isin(self._new_methods())]
            title = f"Bits over the baseline, mean of {len(self.about['seeds'])} seeds" if not first else ""
            screen.print(grid(title, ["method", *part.columns], part.reset_index().to_numpy().tolist()))
        for line in (f"{_KEY}.", *(f"Note: {note}" for note in self.notes)):
            screen.print(line, soft_wrap=not screen.is_terminal)

    def write(self, folder: Path) -> None:
        with replacing_files(folder) as draft:
            self._without_paths()._write_files(draft)

    def _without_paths(self) -> "Benchmark":
        """The reason why a cell failed may quote one."""
        table, leaderboard = (
            part.assign(reason=part["reason"].map(without_folders, na_action="ignore"))
            for part in (self.table, self.leaderboard)
        )
        return replace(self, table=table, leaderboard=leaderboard, notes=[without_folders(note) for note in self.notes])

    def _write_files(self, folder: Path) -> None:
        self.table.to_parquet(folder / "table.parquet")
        for name in ("table", "leaderboard", "stability"):
            write_table(getattr(self, name), folder / f"{name}.csv")
        (folder / "leaderboard.tex").write_text(self._latex(), encoding="utf-8")
        (folder / "suite.json").write_text(json.dumps(self.about | {"notes": self.notes}, indent=1), encoding="utf-8")
        (folder / PAGE).write_text(self._page(), encoding="utf-8")

    def _cells(self) -> list[_Cell]:
        rows = self.headline
        widths = (rows["bits_high"] - rows["bits_low"]).astype(float).groupby(rows["study"]).transform("median")
        rows = rows.assign(places=3 + (widths < 0.02).astype(int) + (widths < 0.001))
        columns = [field.name for field in fields(_Cell)]
        return [_Cell(*row) for row in rows[columns].itertuples(index=False)]

    def _latex(self) -> str:
        """Three studies to a table, which fits the width of a page."""
        wide = self.grid()
        parts = (wide.iloc[:, first : first + 3] for first in range(0, wide.shape[1], 3))
        tables = (as_latex(part[(part != "n/a").any(axis=1)].reset_index(), ["method", *part]) for part in parts)
        return f"% Bits over the baseline, with 95% intervals that include refitting. {_KEY}.\n" + "\n".join(tables)

    def _methods(self) -> list[str]:
        return list(dict.fromkeys([*self._new_methods(), *self.about["methods"], *self.leaderboard["arm"]]))

    def _new_methods(self) -> list[str]:
        board = self.leaderboard
        return list(board.loc[board["source"] != "reference", "arm"].unique()) if self.about["placed"] else []

    def _page(self) -> str:
        cells = {(cell.arm, cell.study): cell for cell in self._cells()}
        studies = [self._section(str(name), rows) for name, rows in self.table.groupby("study", sort=False)]
        values = {"methods": self._methods(), "new": self._new_methods(), "studies": studies, "cells": cells}
        return render("leaderboard.html", bench=self, **values)

    def _section(self, study: str, rows: pd.DataFrame) -> _Section:
        first_that_ran = next(iter(rows[rows["status"] == "ok"].itertuples()), None)
        reports = rows.loc[rows["report"] != "", ["seed", "report"]].drop_duplicates()
        return _Section(study, first_that_ran, list(reports.itertuples(index=False, name=None)), self._details(study))

    def _details(self, study: object) -> pd.DataFrame:
        rows = self.leaderboard[(self.leaderboard["study"] == study) & self.leaderboard["bits"].notna()]
        rows = rows.sort_values(["agent", "rank"], key=lambda by: pd.factorize(by)[0] if by.name == "agent" else by)
        spans = [
            f"{low:.0f} to {high:.0f}" if pd.notna(low) else ""
            for low, high in rows[["best_rank", "worst_rank"]].to_numpy()
        ]
        kept = ["arm", "agent", "verdict", "bits", "bits_low", "bits_high", "p", "rank"]
        return (
            rows[kept]
            .assign(rank_by_seed=spans, **rows[["ms_per_case", "deletion", "flags"]])
            .dropna(axis=1, how="all")
        )
