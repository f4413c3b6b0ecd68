"""What an earlier release wrote still opens. tests/fixtures/format-1/README.md describes the files."""

import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import simevals
from simevals.cli import app
from simevals.results import observations_of

STORED = Path(__file__).parents[1] / "fixtures" / "format-1"
KINDS = {
    "fraud": {"shap": "Attribution"},
    "hiring": {"anchors": "Rules", "counterfactual": "Counterfactuals", "neighbours": "Sets", "pdp": "Curves"},
    "paper-matching": {"cooccurrence": "Highlight"},
    "data-bugs": {"shap": "Sets"},
    "image-shortcut": {"gradient": "Sets"},
}


def test_a_format_1_result_opens_whole():
    result = simevals.load(STORED / "fraud")
    assert result.table.arm.tolist() == ["data", "score", "shap", "shap-placebo"] and result.advice in repr(result)
    assert len(result.predictions) == 4 * len(result.cases) == 4 * len(result.shown) == 4 * result.facts["cases"]
    assert (
        result.study["task"]["model"] == "logistic"
        and result.facts["data_digest"]
        and result.facts["versions"]["numpy"]
    )


@pytest.mark.parametrize("run", KINDS)
def test_each_stored_kind_is_restored_and_reported(run):
    result = simevals.load(STORED / run)
    arms = observations_of(result)
    assert {arm: type(arms[arm].explanations[arm]).__name__ for arm in KINDS[run]} == KINDS[run]

    shutil.copytree(STORED / run, "run")
    outcome = CliRunner().invoke(app, ["report", "run", "--formats", "csv"], catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    page = Path("run/report.html").read_text()
    assert '<section id="gallery">' in page and result.identity in page


def test_an_exported_study_is_marked_as_it_was_then():
    comparison = simevals.compare(STORED / "human-study", STORED / "fraud")
    by_arm = comparison.table.set_index("arm")
    # As the commit that wrote the study gave them.
    assert by_arm.accuracy.to_dict() == pytest.approx({"score": 25 / 36, "shap": 22 / 36})
    assert by_arm.pdr.to_dict() == pytest.approx({"score": 10.746869, "shap": 11.282251})
    assert comparison.beside_agents.run_arm.tolist() == ["shap"]


def test_pictures_stored_as_a_column_for_each_pixel_are_read_and_exported():
    result = simevals.load(STORED / "image-shortcut")
    shown = observations_of(result)["gradient"]
    for prefix, panel in (("data", shown.data), ("gradient", shown.explanations["gradient"])):
        stored = [result.shown[f"{prefix}/each/{pixel}"][5] for pixel in range(64)]
        assert panel.of_case(5).pixels.reshape(2, 64).T.tolist() == [values.tolist() for values in stored]
    simevals.export(result, "study", arms=["gradient"], practice=1, checks=0, trials=2, participants=2)
    assert list(Path("study/survey/images").glob("*.png"))
