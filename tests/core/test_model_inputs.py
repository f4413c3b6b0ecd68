"""Cases as people hold them, and as each library wants them."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import torch
import xgboost
from PIL import Image
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV

import simevals
from simevals.core.errors import SimEvalsError


def outputs(explanation):
    totals = explanation.values.sum(axis=1).to_numpy() + explanation.base
    return expit(totals) if explanation.scale == "log-odds" else totals


@pytest.mark.parametrize("named", [True, False])
def test_one_row_in_any_container(rng, named):
    table = pd.DataFrame(rng.normal(size=(30, 3)), columns=list("abc"))
    background = table if named else table.to_numpy()
    model = LinearRegression().fit(background, table.a - 2 * table.c)
    row = table.iloc[4]
    forms = [row, row.to_numpy(), row.tolist(), [row.tolist()], [row], row.to_dict(), torch.tensor(row.to_numpy())]
    for given in forms + [row[::-1]] * named:
        assert outputs(simevals.explain("shap", model, given, background)) == pytest.approx([row.a - 2 * row.c])
    with pytest.raises(SimEvalsError, match="one row or one column"):
        simevals.explain("shap", model, np.ones(5))
    with pytest.raises(SimEvalsError, match="from 2 to 3 values"):
        simevals.explain("shap", model, [[1, 2, 3], [1, 2]])
    single = LinearRegression().fit(table[["a"]], 2 * table.a)
    np.testing.assert_allclose(outputs(simevals.explain("shap", single, table.a)), 2 * table.a)


@pytest.mark.parametrize(
    "levels",
    [[3, 7, 10, 40], ["café", "phone", "web", "x"], ["上海", "北京", "广州", "深圳"], ["a", "да", "может", "нет"]],
)
@pytest.mark.parametrize("library", [lightgbm.LGBMRegressor, xgboost.XGBRegressor])
def test_categories_read_from_a_file_are_those_of_training(rng, levels, library):
    plain = pd.DataFrame({"size": rng.normal(size=200), "kind": rng.choice(levels, 200)})
    typed = plain.astype({"kind": "category"})
    options = {"verbose": -1} if library is lightgbm.LGBMRegressor else {"enable_categorical": True}
    model = library(n_estimators=10, n_jobs=1, **options).fit(typed, typed.kind.cat.codes * 3.0)
    expected = model.predict(typed)
    alone = plain.drop_duplicates("kind")[: 1 if levels[0] == "café" else None]
    np.testing.assert_allclose(outputs(simevals.explain("shap", model, alone)), expected[alone.index], atol=1e-4)
    np.testing.assert_allclose(outputs(simevals.explain("shap", model, plain)), expected, atol=1e-4)
    for first in plain.drop_duplicates("kind").index:
        for explainer, options in [("shap", {}), ("ice", {"features": ["size"]})]:
            found = simevals.explain(explainer, model, plain.loc[first], plain[:40], **options)
            output = outputs(found) if explainer == "shap" else found.heights[0, 0, 0, -1]
            np.testing.assert_allclose(output, expected[first], atol=1e-4)


def test_xgboost_is_explained_as_it_predicts_even_where_it_confuses_names(rng):
    typed = pd.DataFrame({"side": pd.Categorical(rng.choice(list("东南西北中上下左右前后里"), 200))})
    model = xgboost.XGBRegressor(n_estimators=5, enable_categorical=True).fit(typed, typed.side.cat.codes)
    found = simevals.explain("shap", model, typed[:20].astype(str), typed.astype(str))
    np.testing.assert_allclose(outputs(found), model.predict(typed[:20]), atol=1e-4)


def test_categories_that_xgboost_has_lost_are_not_guessed(rng):
    typed = pd.DataFrame({"city": pd.Categorical(rng.choice(["上海", "北京", "广州", "深圳"], 100))})
    model = xgboost.XGBRegressor(n_estimators=2, enable_categorical=True).fit(typed, typed.city.cat.codes)
    with pytest.raises(SimEvalsError, match="training categories"):
        simevals.explain("shap", model, pd.DataFrame({"city": ["深圳"]}))


def test_sparse_rows_stay_sparse(rng):
    dense = rng.random((200, 3)) * (rng.random((200, 3)) < 0.5)
    rows, labels = sparse.csr_array(dense), (dense[:, 0] == 0) ^ (dense[:, 1] > 0.5)
    search = GridSearchCV(xgboost.XGBClassifier(n_estimators=5, n_jobs=1), {"max_depth": [3]}, cv=2).fit(rows, labels)
    for model, method in [(search, "tree"), (search.predict_proba, "enumeration")]:
        found = simevals.explain("shap", model, rows[:5], rows[:20])
        assert method in found.method
        np.testing.assert_allclose(outputs(found), search.predict_proba(rows[:5])[:, 1], atol=1e-5)
    rows.data[::2] = 0
    with pytest.raises(SimEvalsError, match="store some zeros"):
        simevals.explain("shap", search, rows)


def test_images_in_any_usual_layout(rng):
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 2, 3), torch.nn.Tanh(), torch.nn.Flatten(), torch.nn.Linear(64, 2))
    stored = rng.integers(256, size=(2, 6, 10, 3), dtype=np.uint8)
    tensor = (torch.tensor(stored).permute(0, 3, 1, 2) / 255).requires_grad_()
    expected = torch.autograd.grad(network(tensor).diff().sum(), tensor)[0].sum(dim=1)
    forms = [tensor, list(tensor), stored, stored / 255, list(stored), [Image.fromarray(image) for image in stored]]
    for images in forms:
        np.testing.assert_allclose(simevals.explain("gradient", network, images).pixels, expected, atol=1e-6)
    for image in (tensor[0], stored[0], Image.fromarray(stored[0])):
        np.testing.assert_allclose(simevals.explain("gradient", network, image).pixels, expected[:1], atol=1e-6)
    np.testing.assert_allclose(simevals.explain("gradient", network.double(), stored).pixels, expected, atol=1e-6)
    with pytest.raises(SimEvalsError, match="how bright white is"):
        simevals.explain("gradient", network, stored.astype(int))
    with pytest.raises(SimEvalsError, match="first or last"):
        simevals.explain("gradient", torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(180, 2)), stored)


def test_a_transformers_pipeline_is_read_by_label():
    transformers, tokenizers = pytest.importorskip("transformers"), pytest.importorskip("tokenizers")
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"[PAD]": 0, "[CLS]": 1, "good": 2, "film": 3}, "[CLS]"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    words.post_processor = tokenizers.processors.TemplateProcessing(single="[CLS] $A", special_tokens=[("[CLS]", 1)])
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="[PAD]")
    torch.manual_seed(0)
    config = transformers.DistilBertConfig(
        vocab_size=4, dim=4, n_layers=1, n_heads=1, hidden_dim=4, initializer_range=1.0, id2label={0: "up", 1: "down"}
    )
    model = transformers.DistilBertForSequenceClassification(config).eval()
    pipeline = transformers.TextClassificationPipeline(model=model, tokenizer=tokenizer, device="cpu")
    whole, empty = (model(**tokenizer(text, return_tensors="pt")).logits.softmax(1)[0] for text in ("good film", ""))
    for positive, column in [(None, 1), ("up", 0), (0, 0)]:
        marks = simevals.explain("shap", pipeline, ["good film"], positive=positive).values["text"][0]
        assert sum(weight for *_, weight in marks) == pytest.approx((whole - empty)[column].item(), abs=1e-5)
    assert (whole - empty).abs().max() > 1e-3
