from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import rows_of
from scipy.stats import rankdata
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GroupKFold, cross_val_predict
from typer.testing import CliRunner

import simevals
from simevals.cli import app
from simevals.core.folds import CrossValidation, assign_folds
from simevals.kinds.observations import Observations
from simevals.learning.choosing import choose
from simevals.learning.crossfit import crossfit
from simevals.modalities.sources import source_of
from simevals.modalities.text.library import Library
from simevals.modalities.text.models import TfidfAffinity
from simevals_tasks.matching import questions
from simevals_tasks.matching.expertise_loss import ordering_loss, rated_pairs
from simevals_tasks.matching.synthetic import conference, summarised_papers

PUBLISHED = {"tpms": 0.2811, "elmo": 0.3447, "specter": 0.2689, "specter_mfr": 0.2384, "acl": 0.2958, "constant": 0.5}


@pytest.fixture
def corpus(rng):
    return summarised_papers(rng, 200)


def episode_of(name="paper-matching", seed=0, **options):
    return next(iter(source_of(simevals.get_task(name, **options), seed).episodes))


def small_run(name, explainers=(), *, task=None, **settings):
    made = simevals.get_task(name, **{"cases": 300, "encoder": "lsa", **(task or {})})
    return simevals.run(made, **{"explainers": list(explainers), "agents": ["reader"], **settings})


def assert_no_shortcut(episode):
    hard = (episode.details.part == "hard").to_numpy()
    documents, answers, groups = (
        episode.cases.documents.to_numpy()[hard],
        episode.labels[hard] - 1,
        episode.groups[hard],
    )
    vectors = TfidfVectorizer().fit_transform(documents.ravel())
    typical = np.array(
        [(vectors[row : row + 3] @ vectors[row : row + 3].T).sum(axis=1).A1 for row in range(0, documents.size, 3)]
    )
    cues = [
        np.tile(range(3), (len(answers), 1)),
        np.vectorize(len)(documents),
        episode.score.values.to_numpy()[hard],
        typical,
    ]
    # Three standard errors, counting each answer once.
    slack = 3 * np.sqrt(2 / 9 * np.sum(np.unique(groups, return_counts=True)[1] ** 2)) / len(answers)
    for cue in cues:
        shares = np.bincount(rankdata(cue, "ordinal", axis=1)[np.arange(len(answers)), answers].astype(int))[1:] / len(
            answers
        )
        np.testing.assert_allclose(shares, 1 / 3, atol=slack)
    inputs = np.column_stack([form.ravel() for cue in cues for form in (cue, cue - cue.mean(axis=1, keepdims=True))])
    agent, is_answer = HistGradientBoostingClassifier(max_depth=3, max_iter=50), np.eye(3)[answers].ravel()
    beliefs = cross_val_predict(
        agent, inputs, is_answer, groups=groups.repeat(3), cv=GroupKFold(), method="predict_proba"
    )
    assert np.mean(beliefs[:, 1].reshape(-1, 3).argmax(axis=1) == answers) == pytest.approx(1 / 3, abs=slack)


def test_hard_questions_have_no_shortcut():
    assert_no_shortcut(episode_of())


def test_hard_questions_have_no_shortcut_on_scitldr(real_data):
    assert_no_shortcut(episode_of(data=real_data / "scitldr", encoder="lsa", cases=1000))


def test_chunked_neighbours_equal_brute_force(corpus, monkeypatch):
    vectors = Library(corpus.document.map(" ".join)).vectors
    likeness = (vectors @ vectors.T).toarray() - np.eye(200)
    monkeypatch.setattr(questions, "_CELLS_AT_ONCE", 1000)
    assert (np.sort(questions.nearest(vectors, np.arange(200), 4)) == np.sort(np.argsort(-likeness)[:, :4])).all()


@pytest.mark.parametrize("name", ["reader", "mlp", "forest"])
def test_the_order_of_candidates_changes_nothing(corpus, rng, name):
    episode, agent = episode_of(data=corpus, cases=150, encoder="lsa"), simevals.get_agent(name).instance
    labels, everyone = episode.labels - 1, np.ones(len(episode.labels), dtype=bool)
    design = CrossValidation(
        labels, 1.0 * everyone, episode.groups, 3, assign_folds(labels, episode.groups, rng), everyone, everyone
    )

    def beliefs(order):
        def reordered(frame):
            return pd.DataFrame(np.take_along_axis(frame.to_numpy(), order, axis=1), columns=frame.columns)

        cases = replace(episode.cases, values=episode.cases.values.assign(**reordered(episode.cases.documents)))
        marks = simevals.get_explainer("contrastive").instance(cases, None)
        encoded = agent.encode(
            Observations(cases, replace(episode.score, values=reordered(episode.score.values)), {"marks": marks})
        )
        moved = replace(design, labels=(order == labels[:, None]).argmax(axis=1))
        return choose(encoded.options, moved, lambda pairs: crossfit(agent, encoded, pairs, 0)).probabilities

    order = rng.random((len(labels), 3)).argsort(axis=1)
    np.testing.assert_allclose(beliefs(order), np.take_along_axis(beliefs(np.sort(order)), order, axis=1), atol=1e-9)


def test_highlights_help_a_limited_reader_and_not_one_who_reads_everything():
    result = small_run(
        "paper-matching", ["shap", "random"], task={"cases": 1000}, agents=["reader", "linear"], out="run", oracle=True
    )
    reader, everything = rows_of(result, "reader"), rows_of(result, "linear")
    assert result.shortlist == ["shap"] and reader.verdict["random"] != "helps" and reader.bits_low["oracle"] > 0
    assert everything.bits["shap"] < reader.bits["shap"] / 3
    assert (
        set(result.cases.part) == {"hard"}
        and result.slices.query("slice == 'easy' and arm == 'score'").score.min() > 0.95
    )
    stored = simevals.load("run").shown
    answers = [stored[f"data/candidate {label}"][case] for case, label in enumerate(result.cases.label)]
    assert (result.cases.fold.groupby(answers).nunique() == 1).all()
    assert all(
        stored["data/candidate 1"][0][mark["start"] : mark["end"]].isalpha() for mark in stored["shap/candidate 1"][0]
    )


def test_a_reliant_reader_follows_a_misleading_highlight():
    def longest(cases, context):
        lengths = cases.documents.map(len).to_numpy()
        chosen = (lengths == lengths.max(axis=1, keepdims=True)).ravel()
        return simevals.Highlight.of(cases, ([(0, 2, 1.0)] if is_chosen else [] for is_chosen in chosen))

    agents = [{"name": "reader", "reliance": reliance, "as": str(reliance)} for reliance in (0, 1)]
    result = small_run("paper-matching", [longest], agents=agents)
    assert rows_of(result, "0").bits["longest"] == 0 and rows_of(result, "1").bits_high["longest"] < 0


def test_own_affinity_as_a_function_or_as_scores(corpus):
    documents = corpus.document.map("\n\n".join).tolist()
    model = TfidfAffinity(Library(documents))
    matrix = model.scores(list(np.repeat(corpus["query"], 200)), documents * 200).reshape(200, 200)
    rows, columns = (
        {text: row for row, text in enumerate(corpus["query"])},
        {text: row for row, text in enumerate(documents)},
    )
    built_in = episode_of(data=corpus)
    for options in (
        {"scores": matrix},
        {"affinity": lambda query, texts: matrix[rows[query], [columns[text] for text in texts]]},
    ):
        pd.testing.assert_frame_equal(episode_of(data=corpus, **options).score.values, built_in.score.values)
    with pytest.raises(simevals.SimEvalsError, match="ready-made scores cannot be called"):
        small_run("paper-matching", ["shap"], task={"data": corpus, "scores": matrix})


def test_awkward_texts_are_counted_or_marked(corpus):
    odd = [(["..."], "fine"), (None, "fine too"), (["Words."], "?!"), (corpus.document[0], "another summary")]
    corpus.loc[1:40, "document"] = corpus.document[1:41].map(
        lambda texts: [*texts, "Cafe\u0301 \U0001f431 猫抓老鼠。 <b>$5</b>"]
    )
    table = pd.concat([corpus, pd.DataFrame(odd, columns=corpus.columns)]).set_axis(["Body", "Gist"], axis=1)
    explainers = ["shap", {"name": "lime", "samples": 50}, "summary", "cooccurrence", "semantic", "contrastive"]
    result = small_run(
        "paper-matching", explainers, task={"data": table, "query": "gist", "document": "body", "cases": 100}
    )
    assert "Rows left out for having no words in the query or the document: 3." in result.notes
    assert "Repeated documents, merged with their first copy: 1." in result.notes


@pytest.mark.parametrize(
    ("explainer", "message"),
    [
        ("treeinterpreter", "is for tables"),
        (lambda cases, context: np.ones((3, 3)), "Give a simevals.Highlight"),
        (
            lambda cases, context: simevals.Highlight.by_pair(cases, lambda query, text: [(0, 9999, 1)]),
            "spans within the text",
        ),
    ],
)
def test_explainers_that_do_not_fit_are_refused(corpus, explainer, message):
    with pytest.raises(simevals.SimEvalsError, match=message):
        small_run("paper-matching", [explainer], task={"data": corpus})


def test_the_loss_gives_the_published_values(real_data):
    folder = real_data / "reviewer_expertise"
    ratings, published = pd.read_csv(folder / "expertise.csv"), pd.read_csv(folder / "published_similarities.csv.gz")
    (better, worse), expertise, losses = rated_pairs(ratings), ratings.expertise.to_numpy(), {}
    for key, affinities in published.groupby(["algorithm", "draw"]):
        scores = ratings.merge(affinities, "left", ["reviewer_id", "paper_id"]).similarity.to_numpy()
        losses[key] = ordering_loss(scores[better], scores[worse], expertise[better] - expertise[worse])[0]
    assert pd.Series(losses).groupby(level=0).mean().round(4).to_dict() == PUBLISHED
    # A reader who takes the score at face value has the score's own loss.
    task = {"data": folder, "scores": published.query("algorithm == 'tpms' and draw == 1"), "cases": 5000}
    result = small_run("reviewer-matching", task=task, agents=[{"name": "reader", "reliance": 1}], show={"digits": 9})
    assert rows_of(result).score["score"] == pytest.approx(losses["tpms", 1]) and result.facts["groups"] == 58


@pytest.mark.parametrize(("choice", "metric", "classes"), [("submission", "loss", 2), ("reviewer", "accuracy", 3)])
def test_a_chairs_three_files(rng, choice, metric, classes):
    tables = conference(rng)
    Path("mine").mkdir()
    tables["expertise"].rename(columns=str.upper).to_csv("mine/Expertise.csv", sep=";", index=False)
    tables["papers"].assign(abstract=tables["papers"].abstract[5:]).to_parquet("mine/papers.parquet")
    tables["reviewers"].to_json("mine/reviewers.jsonl", orient="records", lines=True)
    result = small_run("reviewer-matching", ["contrastive"], task={"data": "mine", "choose": choice})
    assert result.table.metric[0] == metric and len(result.facts["classes"]) == classes
    assert "Papers with no abstract, shown by title alone: 5." in result.notes
    score = rows_of(result).score["score"]
    assert score < 0.35 if metric == "loss" else score > 0.6
    profiles = result.shown["data/query"] if choice == "submission" else [
        result.shown[f"data/candidate {label}"][case] for case, label in enumerate(result.cases.label)
    ]  # fmt: skip
    assert (result.cases.fold.groupby(profiles).nunique() == 1).all()


@pytest.mark.parametrize("preset", ["paper-matching", "reviewer-matching"])
def test_a_dry_run_of_a_preset_works_offline_and_says_it_is_synthetic(preset):
    outcome = CliRunner().invoke(app, ["run", preset, "--set", "task.cases=120", "--dry-run"], catch_exceptions=False)
    assert outcome.exit_code == 0 and "synthetic" in outcome.output and "contrastive" in outcome.output
