"""A kind in the user's own file: run, cached, and opened where that file is not."""

import json
import runpy
import shutil
from importlib.metadata import EntryPoint
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import simevals
from simevals.core.screen import Screen
from simevals.engine import packing
from simevals.kinds import storing
from simevals.kinds.stand_in import StandIn
from simevals.plugins import registry
from simevals.report.drawing.cards import explanation_cards
from simevals.results.restoring import observations_of
from simevals.testing import check_kind

EXAMPLE = Path(__file__).parents[2] / "examples/plugin/example_kind.py"
NOTE = "How low and how high"


@pytest.fixture
def task(rng):
    table = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
    return simevals.Task(cases=table.assign(y=table.a + rng.normal(size=300) > 0), label="y", model="logistic")


def test_the_example_keeps_the_contract():
    kind = runpy.run_path(str(EXAMPLE))["Intervals"]
    check_kind(lambda cases, hint, rng: kind.of(cases * 0, (cases * 0 + 0.2).assign(a=0.3 + 0.5 * hint)))


def test_a_run_is_drawn_and_exported_without_the_plugin(task, tmp_path, monkeypatch):
    file = shutil.copy(EXAMPLE, tmp_path / "mine.py")
    result = simevals.run(task, explainers=[f"{file}:score_range"], agents=["linear"], out=tmp_path / "run")
    kind = runpy.run_path(str(file))["Intervals"]
    file.unlink()
    shown = observations_of(simevals.load(tmp_path / "run"))["score_range"]
    assert isinstance(shown.explanations["score_range"], StandIn)
    stored_card = explanation_cards(shown, 5, {})[0]
    assert NOTE in (tmp_path / "run/report.html").read_text()
    simevals.export(tmp_path / "run", arms=["score_range"], participants=4, trials=4, out=tmp_path / "study")
    assert any(NOTE.encode() in path.read_bytes() for path in (tmp_path / "study").rglob("*") if path.is_file())

    assert "no kind for a plugin's own" in (tmp_path / "study/private/replay/left-out.txt").read_text()
    with pytest.raises(simevals.SimEvalsError, match="Install the kind as a plugin"):
        simevals.plan(result, arms=["score_range"], trials=4, practice=2, simulations=100, rehearse=True)

    monkeypatch.setattr(storing, "installed_kinds", lambda: {kind.kind_name(): kind})
    restored = observations_of(result)["score_range"].explanations["score_range"]
    assert type(restored) is kind and restored.take(np.array([5])).card(Screen(shown.data)) == stored_card


def test_opening_a_folder_imports_nothing_that_it_names(task, tmp_path, monkeypatch):
    simevals.run(task, explainers=[f"{EXAMPLE}:score_range"], agents=["linear"], out=tmp_path / "run")
    (tmp_path / "planted.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    document = json.loads((tmp_path / "run/results.json").read_text())
    document["facts"]["shown"]["score_range"] |= {"kind": "planted:Kind", "derived_from": "planted"}
    (tmp_path / "run/results.json").write_text(json.dumps(document))
    shown = observations_of(simevals.load(tmp_path / "run"))["score_range"]
    assert NOTE in explanation_cards(shown, 0, {})[0].note


def test_a_versioned_kind_is_cached_until_its_version_changes(task, tmp_path):
    file, calls = tmp_path / "mine.py", tmp_path / "calls"
    logged = EXAMPLE.read_text().replace(
        "    others, outputs", f"    open({str(calls)!r}, 'a').write('x')\n    others, outputs"
    )

    def bits(source):
        file.write_text(source)
        return simevals.run(task, explainers=[f"{file}:score_range"], agents=["linear"]).table.bits.tolist()

    assert bits(logged) == bits(logged) and calls.read_text() == "x"
    unversioned = tmp_path / "other.py"
    unversioned.write_text(logged.replace('    cache_version = "1"', ""))
    assert not packing.may_keep(runpy.run_path(str(unversioned))["Intervals"])
    bits(logged.replace('    cache_version = "1"', '    cache_version = "2"'))
    assert calls.read_text() == "xx"


def test_a_kind_that_cannot_draw_fails_its_arm_alone(task):
    class Faulty(simevals.NamedValues):
        def card(self, screen):
            return 1 / 0

    result = simevals.run(task, explainers=[lambda cases, context: Faulty(cases), "shap"], agents=["linear"])
    assert "Faulty" in result.failures["lambda"] and "shap" in set(result.explainers.arm)


def test_a_broken_plugin_does_not_stop_the_listing():
    assert registry.summary(EntryPoint("gone", "absent_package.module:task", "simevals.tasks")) == ""
