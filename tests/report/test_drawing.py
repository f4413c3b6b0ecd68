import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table
from report.awkward import SCRIPT
from sklearn.linear_model import LogisticRegression

import simevals
from simevals.core.blocks import BLUE, ORANGE, rgb
from simevals.core.panel import Panel
from simevals.kinds.attribution import Attribution
from simevals.kinds.curves import Curves
from simevals.kinds.documents import Documents
from simevals.kinds.highlight import Highlight
from simevals.kinds.images import Images, PixelMaps
from simevals.kinds.observations import Observations
from simevals.kinds.sets import Sets
from simevals.kinds.table import Table
from simevals.report.drawing.cards import screen
from simevals.report.drawing.painting import Typeface, paint
from simevals.report.html import render
from simevals.results.restoring import observations_of

ONE = pd.DataFrame(index=[0])


def explained(data, explanation):
    return screen(Observations(data, None, {"mine": explanation}), 0, {})


def test_bars_are_in_proportion_on_either_side_of_zero():
    cards = explained(Table(pd.DataFrame({"a": [7], "b": ["x"]})), Attribution(pd.DataFrame({"a": [-1.0], "b": [3.0]})))
    assert cards[-1].blocks[0].rows == [("b = x", "+3", 0.25, 1.0), ("a = 7", "-1", 0.0, 0.25)]
    pixels = np.asarray(paint(cards, Typeface()))
    blue, orange = ((pixels == rgb(colour)).all(axis=-1).sum() for colour in (BLUE, ORANGE))
    assert blue / orange == pytest.approx(3, rel=0.05)


def test_overlapping_marks_add_up_and_documents_stay_text():
    text = f"😀 one two {SCRIPT}\n\x00日本"
    documents = Documents(pd.DataFrame({"query": [SCRIPT], "text": [text]}))
    cards = explained(documents, Highlight.of(documents, [[(2, 9, 1.0), (6, 9, 1.0), (10, 15, -1.0)]]))
    runs = cards[-1].blocks[0].runs
    assert [card.slot for card in cards] == ["case", "documents"] and "".join(run.text for run in runs) == text
    assert [(run.text, run.strength) for run in runs if run.strength] == [("one ", 0.5), ("two", 1), ("</scr", -0.5)]
    assert "script>" not in render("screen.html", cards=cards)
    paint(cards, typeface := Typeface())
    assert typeface.missing == {"日", "本"}


def test_curves_share_one_scale_and_mark_the_case():
    cells = np.array([[[[0, 1, 2, 2], [0, 2, 4, 4]], [[0, 1, 2, 2], [1, 1, 2, 2]]]], float)
    steep, flat = explained(Table(ONE), Curves.of(ONE.index, cells, plots=["a", "b"], lines=["c"]))[-1].blocks
    rises = [-np.diff(sketch.strokes[-2].points[:, 1]) for sketch in (steep, flat)]
    assert np.concatenate(rises) / rises[0][0] == pytest.approx([1, 1, 0, 0.5])
    assert flat.strokes[-1].points.tolist() == flat.strokes[-2].points[-1:].tolist()


def test_one_extreme_pixel_does_not_fade_a_large_map():
    image, weights = Images.of(np.zeros((1, 1, 80, 80))), np.ones((1, 80, 80))
    even = explained(image, PixelMaps.of(weights))[-1].blocks[0].pixels
    weights[0, 0, 0] = 100
    np.testing.assert_array_equal(explained(image, PixelMaps.of(weights))[-1].blocks[0].pixels, even)


def test_a_pixel_map_colours_only_the_weighted_pixels_of_its_image():
    image, weights = np.zeros((1, 1, 2, 3)), np.zeros((1, 2, 3))
    image[0, 0, 1, 1], weights[0, 0, 2], weights[0, 1, 0] = 1, 1, -1
    pixels = explained(Images.of(image), PixelMaps.of(weights))[-1].blocks[0].pixels.astype(int)
    assert np.sign(pixels[..., 2] - pixels[..., 0]).tolist() == [[0, 0, 1], [-1, 0, 0]]
    assert pixels[1, 1, 0] > pixels[0, 0, 0]


@pytest.mark.parametrize("count", [3, 12, 100])
def test_members_keep_their_own_weights_however_many(count):
    rows = pd.DataFrame({"age": np.random.default_rng(0).permutation(count) + 1.0, "job": "clerk"})
    cards = explained(Sets.shared(ONE, Table(rows)), Sets.shared(ONE, Attribution(-rows[["age"]])))
    block = cards[-1].blocks[0]
    if count == 100:
        assert np.corrcoef(block.strokes[-1].points.T)[0, 1] == pytest.approx(1)  # heights count downwards
    else:
        assert {f"{age:g} (-{age:g})" for age in rows.age} < {cell.text for row in block.rows for cell in row}
    assert np.asarray(paint(cards, Typeface())).std() > 5


def test_a_kind_from_a_plugin_is_drawn_from_its_lines():
    class Hunch(Panel):
        def limited(self, view):
            return self

        def draw(self, case):
            return [("hunch", "looks odd")]

    assert "<dt>hunch</dt><dd>looks odd</dd>" in render("screen.html", cards=explained(Table(ONE), Hunch(ONE)))


def test_a_missing_number_is_drawn_apart_from_the_line_and_marks_its_case():
    cells = np.array([[[[0, 1, np.nan, np.nan], [0, 2, 1, 1]]]])
    card = explained(Table(ONE), Curves.of(ONE.index, cells, plots=["a"], lines=["c"]))[-1]
    line, missing, mark = (stroke.points for stroke in card.blocks[0].strokes[-3:])
    assert missing[0, 0] > line[:, 0].max() and missing[0, 1] == line[:, 1].mean() and mark.tolist() == missing.tolist()
    assert "missing" in [label.text for label in card.blocks[0].labels] and "black dot" in card.note


@pytest.mark.parametrize("name", ["lime", "ice", "pdp"])
def test_a_card_names_the_class_that_its_case_is_explained_for(name):
    rows = pd.DataFrame({"x": np.linspace(0, 3, 30, endpoint=False)})
    model = LogisticRegression().fit(rows, np.repeat(["low", "mid", "top"], 10))
    shown = Observations(Table(rows), None, {name: simevals.explain(name, model, rows)})
    for case, answer in ((0, "Low"), (15, "Middle"), (29, "top")):
        assert f" for {answer}" in screen(shown, case, {"low": "Low", "mid": "Middle"})[-1].note


def test_a_stored_explanation_still_names_its_class():
    table = mixed_table(400).assign(band=lambda rows: pd.qcut(rows.age, 3, labels=["low", "mid", "top"]).astype(str))
    task = simevals.get_task(
        "decision", data=table.assign(age=table.age + 9 * table.fraud), label="band", model="logistic"
    )
    shown = observations_of(simevals.run(task, explainers=["ice"], agents=["linear"]))["ice"]
    for case, predicted in enumerate(shown.score.values.to_numpy().argmax(axis=1)[:10]):
        name = shown.score.values.columns[predicted]
        assert f" for {name} " in screen(shown, case, {label: label for label in shown.score.values})[-1].note


def test_a_pixel_map_names_the_class_that_it_is_for(rng):
    maps = PixelMaps.of(rng.normal(size=(2, 4, 4))).about(np.array([2, 0]), ["cat", "dog", "fox"])
    shown = Observations(Images.of(rng.random((2, 1, 4, 4))), None, {"maps": maps})
    assert "score for fox" in screen(shown, 0, {})[-1].note and "score for cat" in screen(shown, 1, {})[-1].note
