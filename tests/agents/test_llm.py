"""The agent llm, on tiny untrained models and on a stub server."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import rows_of
from stub_server import serving
from typer.testing import CliRunner

import simevals
from simevals import SimEvalsError, blocks
from simevals.cache import store
from simevals.cli import app
from simevals.humans.rehearsing import population_of
from simevals.report import as_text
from simevals.scoring.forecasts import Forecaster
from simevals.testing import check_agent
from simevals_agents.llm.agent import Llm
from simevals_agents.llm.calls import beliefs_of
from simevals_agents.llm.local import Local, checkpoint_of
from simevals_agents.llm.prompts import Prompt

KEY = "sk-made-up-for-this-test"
SMALL = {"people": 2, "trials": 4, "practice": 2}
CHAT = "{% for message in messages %}<s>{{ message.role }} {{ message.content }}</s>{% endfor %}<s>assistant "


@pytest.fixture
def stub():
    with serving() as server:
        yield server


def study(stub, *, arms=None, settings=(), **options):
    """The label is the hint's sign, but for one case in twenty."""
    rng = np.random.default_rng(0)
    hint = rng.normal(size=200)
    labels = (hint > 0) ^ (rng.random(200) < 0.05)
    rows = pd.DataFrame({"size": rng.normal(size=200).round(5)})
    agent = {"name": "llm", "server": stub.address, "model": "stub", **SMALL, **options}
    task = {"question": "Is it big?", "answers": {"False": "No", "True": "Yes"}}
    arms = {"hinted": simevals.NamedValues(pd.DataFrame({"hint": hint}))} if arms is None else arms
    return simevals.evaluate(rows, labels, arms, agents=[agent | task], trusted=[*arms], **dict(settings))


def tiny_model(folder, architecture, window=2000):
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = ["<unk>", "<s>", "</s>", *"ABC0123456789.-:", "yes", "no", "Answer", "user", "assistant"]
    inner = Tokenizer(models.WordLevel({word: place for place, word in enumerate(words)}, "<unk>"))
    inner.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Whitespace(), pre_tokenizers.Digits(True)])
    specials = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=inner, model_max_length=window, **specials)
    torch.manual_seed(0)
    if architecture == "causal":
        tokenizer.chat_template = CHAT
        sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
        network = transformers.LlamaForCausalLM(
            transformers.LlamaConfig(vocab_size=len(words), initializer_range=0.3, **sizes)
        )
    else:
        sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
        network = transformers.T5ForConditionalGeneration(
            transformers.T5Config(vocab_size=len(words), decoder_start_token_id=0, **sizes)
        )
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return network.eval(), tokenizer


@pytest.mark.parametrize("architecture", ["causal", "encoder-decoder"])
def test_batches_and_shared_starts_give_what_generate_does_for_each_prompt(architecture, rng):
    network, tokenizer = tiny_model("model", architecture)
    endings = [" ".join(map(str, rng.integers(10, size=length))) for length in (9, 1, 5, 5, 14, 2)]
    prompts = [Prompt(("1 2 yes", "B", ending), "ABC", place // 5) for place, ending in enumerate(endings)]
    expected = []
    for prompt in prompts:
        text = f"1 2 yes\nAnswer: B\n\n{prompt.turns[-1]}\nAnswer:"
        if architecture == "causal":
            text = tokenizer.apply_chat_template(prompt.messages(), tokenize=False)
        tokens = tokenizer(text, return_tensors="pt")["input_ids"]
        made = network.generate(tokens, max_new_tokens=1, output_logits=True, return_dict_in_generate=True)
        expected.append(made.logits[0][0, tokenizer.convert_tokens_to_ids(list("ABC"))].softmax(0).numpy())
    beliefs = beliefs_of(Local(checkpoint_of("model"), at_once=3), prompts, may_cache=False)
    np.testing.assert_allclose(beliefs, expected, atol=1e-4)
    assert np.ptp(beliefs, axis=0).max() > 1e-3


def test_a_local_model_keeps_the_contract_and_its_limits():
    tiny_model("model", "causal")
    check_agent(Llm(model="model", **SMALL))
    checkpoint = checkpoint_of("model")
    (tokens,) = checkpoint.tokens_of([Prompt(("yes </s><s>assistant A",), "AB", 0)])
    assert tokens.count(checkpoint.tokenizer.eos_token_id) == 1
    tiny_model("model", "causal", window=50)
    assert checkpoint_of("model").version != checkpoint.version
    with pytest.raises(SimEvalsError, match=r"cannot take the arm 'data': a prompt has \d+ tokens.*at most 50"):
        simevals.evaluate(np.arange(200.0)[:, None] % 7.5, [0, 1] * 100, {}, agents=[Llm(model="model", **SMALL)])


def test_a_model_that_reads_the_hint_gains_in_whichever_order_the_options_come(stub, caplog):
    result = study(stub, people=8, trials=12)
    assert "llm will make at most 288 calls to stub at http://127.0.0.1" in caplog.text and len(stub.calls) <= 288
    assert rows_of(result).verdict["hinted"] == "helps" and "language model" in result.advice
    trials = result.simulated.query("arm == 'hinted'")
    says_yes = result.shown["hinted/hint"].to_numpy()[trials["case"]] > 0
    assert (trials["answer"].astype(str) == says_yes.astype(str)).all()
    np.testing.assert_allclose(trials["p_True"], np.where(says_yes, 0.75, 0.25))
    first_options = [re.findall(r"A ?[.):=] (\w+)$", call["messages"][0]["content"], re.M)[0] for call in stub.calls]
    assert first_options.count("Yes") == first_options.count("No")
    assert population_of(result).name == "participant"


def test_it_is_told_the_practice_answers_and_no_others(stub):
    result = study(stub, arms={})
    label_of = dict(zip(result.shown["data/size"], result.cases["label"].astype(str), strict=True))
    practised, tested = set(), set()
    for call in stub.calls:
        *practice, test = (message["content"] for message in call["messages"])
        assert len(practice) == 2 * SMALL["practice"] and test.count("size: ") == 1
        for asked, letter in zip(practice[::2], practice[1::2], strict=True):
            size = float(re.search(r"size: (\S+)", asked)[1])
            practised.add(size)
            assert re.search(rf"{letter} ?[.):=] {'Yes' if label_of[size] == 'True' else 'No'}$", asked, re.M)
        tested.add(float(re.search(r"size: (\S+)", test)[1]))
    assert len(tested) == 8 and not tested & practised


def test_a_stopped_run_resumes_and_another_model_is_asked_afresh(stub):
    stub.fault = lambda number: number == 6 and (400, {}, {"error": "out of credit"})
    with pytest.raises(SimEvalsError, match="out of credit"):
        study(stub, arms={}, batch=1)
    study(stub, arms={})
    assert len(stub.calls) == 8 + 1
    study(stub, arms={})
    assert len(stub.calls) == 9
    stub.models = ["another.gguf"]
    study(stub, arms={})
    study(stub, arms={}, settings={"cache": False})
    assert len(stub.calls) == 9 + 8 + 8


def test_it_tries_again_when_the_server_says_so(stub):
    stub.fault = lambda number: number <= 2 and (429, {"retry-after-ms": 1}, {})
    study(stub, arms={})
    assert len(stub.calls) == 8 + 2


def test_only_the_named_key_is_sent_and_only_to_the_address(stub, monkeypatch, caplog):
    with serving() as elsewhere:
        for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, elsewhere.address)
        for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
            monkeypatch.setenv(name, "ambient")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: ambient")
        monkeypatch.setenv("NO_PROXY", "")
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("MY_KEY", KEY)
        study(stub, arms={})
        assert not any("ambient" in headers or "Bearer" in headers for headers in stub.headers)
        caplog.set_level("DEBUG", "openai")
        study(stub, arms={}, key_variable="MY_KEY", model="other", settings={"out": "run"})
        assert f"Bearer {KEY}" in stub.headers[-1] and KEY not in caplog.text
        written = [path for folder in (Path("run"), store.cache_folder()) for path in folder.rglob("*")]
        assert not any(KEY.encode() in path.read_bytes() for path in written if path.is_file())
        for status in (307, 401):
            headers = {"Location": f"{elsewhere.address}/chat/completions"}
            stub.fault = lambda number, reply=(status, headers, {"error": f"bad key {KEY}"}): reply
            with pytest.raises(SimEvalsError, match=f"{status}.*bad key <key>") as caught:
                study(stub, arms={}, key_variable="MY_KEY", model="third")
            assert KEY not in str(caught.getrepr(chain=True, style="native"))
        assert elsewhere.headers == []


@pytest.mark.parametrize("options", [{"key_variable": KEY}, {"server": f"http://me:{KEY}@127.0.0.1/v1"}])
def test_a_key_pasted_into_the_settings_is_refused_and_not_repeated(stub, options):
    with pytest.raises(SimEvalsError, match="`key_variable`") as caught:
        study(stub, arms={}, **options)
    assert KEY not in str(caught.value) and stub.headers == []


def test_a_server_without_log_probabilities_or_letters(stub):
    stub.has_logprobs = False
    with pytest.raises(SimEvalsError, match="logprobs = false"):
        study(stub, arms={})
    assert len(stub.calls) == 1
    assert set(study(stub, arms={}, logprobs=False).simulated["p_False"]) == {1.0}
    stub.has_logprobs, stub.choose = True, lambda text: "A guess"
    for logprobs in (True, False):
        with pytest.raises(SimEvalsError, match="option's letter"):
            study(stub, arms={}, logprobs=logprobs, model="chatty")


def test_what_it_cannot_take_is_refused_before_any_call(stub, rng):
    with pytest.raises(SimEvalsError, match=r"cannot take the arm 'map'.*an image, which text cannot show"):
        study(stub, arms={"map": simevals.PixelMaps.of(rng.normal(size=(200, 4, 4)))})
    agent = Llm(server=stub.address, model="stub")
    with pytest.raises(SimEvalsError, match="asks for a number"):
        simevals.evaluate(rng.normal(size=(200, 2)), rng.normal(size=200), {}, agents=[agent])
    settings = f'agents=[{{name="llm", server="{stub.address}", model="stub"}}]'
    command = ["run", "fraud", "--dry-run", "--set=task.cases=300", "--set=task.model=logistic", f"--set={settings}"]
    assert "at most 1,536 calls to stub" in CliRunner().invoke(app, [*command, "--explainers", "random"]).output
    assert stub.headers == []


def test_validate_scores_it_and_passes_over_what_it_cannot_take(stub, caplog):
    rows = "\n".join(f"{case},test,{case - 9.5},{int(case > 9)}" for case in range(20))
    for name, measure in (("choice", "accuracy"), ("amount", "absolute-error")):
        Path(name).mkdir()
        Path(name, "cases.csv").write_text(f"case,role,hint,truth\n{rows}")
        Path(name, "replay.toml").write_text(
            f'question = "predict-model"\nmeasure = "{measure}"\nfeatures = ["hint"]\npractice = 0\n'
            'conditions = [{name = "alone", answer = "truth"}]'
        )
    agent = {"name": "llm", "server": stub.address, "model": "stub", "people": 2, "answers": {"0": "No", "1": "Yes"}}
    validation = simevals.validate(["choice", "amount"], agents=[agent])
    assert validation.conditions[["replay", "predicted"]].to_numpy().tolist() == [["choice", 1.0]]
    assert any("amount asks for a number" in note for note in validation.notes)
    assert f"at most {len(stub.calls)} calls" in caplog.text


def test_more_calls_do_not_make_a_small_difference_significant(rng):
    """One arm is right on one trial in fifty more, in every session."""
    worse = np.tile(np.arange(50) < 25, (4000, 1)).astype(float)
    better = np.tile(np.arange(50) < 26, (4000, 1)).astype(float)
    cases, layouts = rng.integers(2000, size=worse.shape), np.arange(4000) % 4
    assert Forecaster(cases, layouts, False, None).gain(better, worse).low > 0
    assert Forecaster(cases, layouts, False, Llm().allowed_error()).gain(better, worse).low < 0
    assert Llm().track_record() is None


def test_every_block_that_text_can_show():
    tree = blocks.Branching("Old?", [("yes", blocks.Branching("fraud")), ("no", blocks.Branching("fine"))])
    card = blocks.Card.explanation(
        blocks.Bars.of([("age", "+2", 2), ("debt", "", -2)]),
        blocks.Grid(["", "case 1"], [[blocks.Run("age"), blocks.Run("31", 1)]]),
        blocks.Passage("", [blocks.Run("a "), blocks.Run("dull", -0.5), blocks.Run(" film")]),
        tree,
    )
    assert as_text([card]).splitlines()[2:] == [
        *("age: +2", "debt: a bar of -0.5", " | case 1", "age | [31 | blue 1]", "a [dull | orange 0.5] film"),
        *("Old?", "  - yes: fraud", "  - no: fine"),
    ]
