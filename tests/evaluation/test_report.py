import base64
import html
import io
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import asr_oracle
from asr_oracle.cli import main

MARKUP = "\"'><img src=x onerror=document.title=1>"


@pytest.fixture
def report(write_set, run_eval, tmp_path):
    rows = [("one", "one", "ann"), ("four", "two", MARKUP), ("one four", "two two two", "bob")]
    sets = write_set(MARKUP, *rows), write_set("b", ("four", "two", "cy"))
    Path("poor").rename(MARKUP)
    assert run_eval(*sets, "--model", "good", "--model", MARKUP, "--report", "r.html")[0] == 0
    return tmp_path / "r.html"


@pytest.fixture
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs the packages chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = ["headless", "disable-dev-shm-usage", "window-size=1200,900", "disable-gpu"]
    flags += ["disable-background-networking", "disable-component-update", "disable-quic"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # Chromium has no sandbox for root
        flags.append("no-sandbox")
    for flag in flags:
        options.add_argument(f"--{flag}")
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with webdriver.Chrome(options, service) as driver:
        yield driver


def clips_of(page):
    encoded = re.findall(r'src="data:audio/wav;base64,([^"]*)"', page)
    return [soundfile.read(io.BytesIO(base64.b64decode(each)))[0] for each in encoded]


def test_the_page_needs_no_other_file_and_holds_the_worst_clip_first(report):
    page = report.read_text()
    assert "<img" not in page
    assert set(re.findall(r'(?:src|href)="(?!#)(.{5})', page)) == {"data:"}
    worst = soundfile.read(f"{MARKUP}-2.wav")[0]
    assert np.corrcoef(clips_of(page)[0], worst)[0, 1] > 0.999


def test_a_clip_has_the_noise_that_the_model_heard(write_set, run_eval):
    run_eval(write_set("a", ("one", "two", None)), "--snr", "0", "--report", "r.html")
    [clip] = clips_of(Path("r.html").read_text())
    pause, speech = clip[:1600].var(), clip[1600:4000].var()
    assert speech / pause == pytest.approx(2, rel=0.15)


def test_number_words_that_were_scored_as_digits_are_shown_as_heard(write_set, run_eval):
    run_eval(write_set("a", ("forty", "4", None)), "--report", "r.html")
    assert 'heard as "forty"' in html.unescape(Path("r.html").read_text())


def test_a_long_clip_is_cut(write_set, run_eval):
    run_eval(write_set("a", ("one " * 62, "", None)), "--report", "r.html")
    assert [len(clip) for clip in clips_of(Path("r.html").read_text())] == [30 * 8000]
    assert "its first 30 seconds" in Path("r.html").read_text()


def test_a_browser_shows_the_page_and_plays_a_clip(report, browser):
    from selenium.webdriver import ActionChains
    from selenium.webdriver.support.wait import WebDriverWait

    def find(selector):
        return browser.find_elements("css selector", selector)

    browser.get(report.as_uri())
    assert (browser.title, find("img"), browser.get_log("browser")) == ("Evaluation", [], [])
    assert MARKUP in find("body")[0].text
    assert len(find("svg circle")) == 6  # two models, on two sets and on both
    assert find('.matrix td[title="said two, heard four"]')[0].text == "3"
    assert find(".alignment")[0].text.split()[:2] == ["said", "heard"]

    player = find("audio")[0]
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", player)
    WebDriverWait(browser, 30, 0.1).until(lambda _: player.get_property("readyState") == 4)
    button = 25 - player.size["width"] // 2
    ActionChains(browser).move_to_element_with_offset(player, button, 0).click().perform()
    WebDriverWait(browser, 30, 0.1).until(lambda _: player.get_property("currentTime") > 0)


def test_on_a_phone_every_figure_is_in_view_and_a_link_leads_to_the_worst_clips(report, browser):
    metrics = {"width": 390, "height": 844, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    browser.get(report.as_uri())
    assert browser.execute_script("return document.documentElement.scrollWidth") == 390
    cells = browser.execute_script(
        "return [...document.querySelectorAll('#tables td')]"
        ".map(cell => [cell.dataset.column, cell.getBoundingClientRect().right])"
    )
    assert {"WER", "word accuracy", "sentence accuracy", "p"} <= {name for name, _ in cells}
    assert all(0 < right <= 390 for _, right in cells)

    link = browser.find_element("link text", "Worst utterances")
    assert link.rect["y"] < 844
    link.click()
    player = "return document.querySelector('audio').getBoundingClientRect().top"
    assert 0 < browser.execute_script(player) < 400


def test_a_list_that_is_cut_says_so(write_set, run_eval):
    run_eval(write_set("a", *[("one", "two", None)] * 12), "--report", "r.html")
    assert "12 of 12 wrong; the 10 worst are shown" in Path("r.html").read_text()


@pytest.mark.parametrize(("text", "says_so"), [("two", True), ("one", False)])
def test_writing_a_page_that_holds_recordings_says_so(write_set, run_eval, text, says_so):
    status, _, err = run_eval(write_set("a", ("one", text, None)), "--report", "r.html")
    assert (status, "r.html holds 1 recording" in err) == (0, says_so)


def test_markup_and_bytes_that_are_no_text_are_shown_as_they_are(tmp_path):
    row = {"id": MARKUP + "\udce9", "speaker": MARKUP, "intent": MARKUP, "slots": {MARKUP: MARKUP}}
    (tmp_path / "ref").write_text(json.dumps(row))
    (tmp_path / "hyp").write_text(json.dumps(row | {"intent": "other"}))
    asr_oracle.score(tmp_path / "ref", tmp_path / "hyp").write_report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "<img" not in page
    assert f"{MARKUP}\\udce9" in html.unescape(page)


@pytest.mark.parametrize(
    ("speakers", "other", "answer"),
    [
        (8, "1", "good is best on ref. It has 0.00% WER against 50.00% for other: 100% "),
        (2, "1", "good leads on ref, but that may be chance."),
        (8, "1 2", "other and good tie on ref."),
    ],
)
def test_the_page_opens_with_the_answer_and_then_a_chart(tmp_path, speakers, other, answer):
    for name, words in {"ref": "1 2", "good": "1 2", "other": other}.items():
        (tmp_path / name).write_text("".join(f"{words} (s{at}_1)\n" for at in range(speakers)))
    files = [str(tmp_path / name) for name in ("ref", "other", "good", "r.html")]
    assert main(["score", *files[:3], "--report", files[3]]) == 0
    body = Path(files[3]).read_text().partition("</h1>")[2]
    opening = " ".join(re.sub("<[^>]*>", " ", body.partition("<svg")[0]).split())
    assert opening.startswith(answer)
    assert ("The difference is real (p = 0.008" in opening) == ("is best" in answer)
    assert body.index("<svg") < body.index("<table")
