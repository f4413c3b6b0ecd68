import io
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import quote

import pandas as pd
import pytest
from humans.participants import steps_of
from playwright.sync_api import expect
from report.awkward import FORMULA, IMAGE, MONEY, SCRIPT, awkward_run
from report.browsing import Visit

import simevals

SMALL = {"trials": 4, "cases": 4, "practice": 1, "checks": 1, "png": False}


@pytest.fixture(scope="module")
def result():
    return awkward_run()


@pytest.fixture
def server(tmp_path):
    """Serves the site on this machine and collects what is posted, refusing the first attempt."""
    posts = []

    class Handler(SimpleHTTPRequestHandler):
        def do_POST(self):
            posts.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(500 if len(posts) == 1 else 204)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "study/site")) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", posts
        server.shutdown()


def begin(page, address):
    page.goto(address)
    page.click("#agree")
    page.click("#begin")


def reach_trial(page):
    page.wait_for_selector("#options button:enabled:visible, #resume:visible")
    if page.is_visible("#resume"):
        page.click("#resume")


def answer(page, step, choice):
    reach_trial(page)
    page.locator("#options button").nth(choice - 1).click()
    if step.kind != "check":
        page.locator("#levels button").nth(3).click()
    if step.kind == "practice":
        assert page.inner_text("#verdict").startswith("Right" if choice == step.truth else "Not right")
        page.click("#next")
    else:
        assert not page.is_visible("#feedback")


def download(page):
    with page.expect_download() as saved:
        page.click("#download")
    return saved.value


def test_scripted_participants_complete_a_study_and_compare_reads_it(browser, result):
    Path("consent.txt").write_text(f"{SCRIPT}\n\nSecond paragraph.")
    folder = simevals.export(result, arms=[SCRIPT], design="within", consent="consent.txt", **SMALL).folder
    for slot, name in enumerate([FORMULA, f'a,"b" {SCRIPT}'], 1):
        visit = Visit(browser, width=380)
        page = visit.page
        begin(page, f"{(folder / 'site/index.html').absolute().as_uri()}?PROLIFIC_PID={quote(name)}&slot={slot}")
        for step in steps_of(folder).query("slot == @slot").itertuples():
            if step.position == 4:
                reach_trial(page)
                before = page.inner_text("#trial")
                page.reload()
                expect(page.locator("#trial")).to_have_text(before, use_inner_text=True)
                assert SCRIPT in before and MONEY in before and not visit.overflows
                assert page.locator("#options button").all_inner_texts() == result.facts["classes"]
                assert IMAGE in result.facts["classes"]
            answer(page, step, 3 - step.truth if step.arm == "score" and step.kind != "check" else step.truth)
        page.reload()
        saved = download(page)
        saved.save_as(folder / "responses" / saved.suggested_filename)
        assert not visit.errors and all(url.startswith(("file:", "blob:")) for url in visit.requests)
    rows = pd.concat(map(pd.read_csv, folder.glob("responses/*.csv")))
    assert set(rows.participant) == {f"'{FORMULA}", f'a,"b" {SCRIPT}'} and (rows.seconds > 0).all()
    assert rows.position[rows.reloaded == 1].tolist() == [4, 4]
    made = simevals.compare(folder / "responses", result)
    assert made.table[["arm", "participants", "trials", "accuracy"]].to_numpy().tolist() == [
        ["score", 2, 4, 0],
        [SCRIPT, 2, 4, 1],
    ]
    assert set(made.confidence.confidence) == {"4"} and made.beside_agents.human_gain.tolist() == [1]


def test_responses_reach_the_researchers_address_after_a_failure(browser, result, server):
    address, posts = server
    urls = {"submit_url": f"{address}/collect", "completion_url": f"{address}/finished"}
    folder = simevals.export(result, "study", arms=[MONEY], **urls, **SMALL).folder
    page = Visit(browser).page
    begin(page, f"{address}/?PROLIFIC_PID=abc&slot=2")
    for step in steps_of(folder).query("slot == 2").itertuples():
        answer(page, step, step.truth)
    page.wait_for_selector("#retry")
    assert not page.is_visible("#complete")
    page.click("#retry")
    expect(page.locator("#complete")).to_have_attribute("href", urls["completion_url"])
    page.reload()
    expect(page.locator("#delivery")).to_contain_text("have been sent")
    made = simevals.compare(pd.read_csv(io.BytesIO(posts[-1])), study=folder)
    assert len(posts) == 2 and made.table[["arm", "accuracy"]].to_numpy().tolist() == [[MONEY, 1]]


def test_a_reload_neither_buys_time_nor_changes_an_answer(browser, result):
    folder = simevals.export(result, time_limit=600, **SMALL | {"trials": 2, "practice": 0, "checks": 0}).folder
    page = Visit(browser).page
    page.clock.install()
    begin(page, f"{(folder / 'site/index.html').absolute().as_uri()}?participant=x")
    page.locator("#options button").nth(1).click()
    page.reload()
    expect(page.locator("#options button").first).to_be_disabled()
    page.locator("#levels button").first.click()
    expect(page.locator("#counter")).to_have_text("Case 2 of 2")
    page.clock.fast_forward(400_000)
    page.reload()
    expect(page.locator("#counter")).to_have_text("Case 2 of 2")
    page.clock.fast_forward(250_000)
    page.click("#resume")
    rows = pd.read_csv(download(page).path())
    assert rows.choice.fillna(0).tolist() == [2, 0]
    assert "1 trials without an answer" in " ".join(simevals.compare(rows, study=folder).notes)


def test_without_an_id_it_asks_and_without_consent_it_keeps_nothing(browser, result):
    page = Visit(browser).page
    site = (simevals.export(result, **SMALL).folder / "site/index.html").absolute().as_uri()
    page.goto(f"{site}?PROLIFIC_PID={quote('{{%PROLIFIC_PID%}}')}")
    page.fill("#participant", "someone")
    page.click("#identity button")
    page.click("#decline")
    assert page.is_visible("#declined") and page.evaluate("localStorage.length") == 0
    ids = "Array.from({length: 2000}, (_, n) => hash('participant' + n) % 2)"
    assert sum(page.evaluate(ids)) == pytest.approx(1000, abs=100)
