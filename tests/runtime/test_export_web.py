"""`export --to web` in Node and in a headless browser, beside Python."""

import json
import os
import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import soundfile

import asr_oracle
from asr_oracle.audio import resample
from asr_oracle.cli import main

pytest.importorskip("ziglang")


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    assert main(["export", "default", "--to", "web", "--out", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def dialler(tmp_path_factory, dialling):
    folder = tmp_path_factory.mktemp("web")
    asr_oracle.export("default", "web", folder, grammar=dialling)
    return folder


@pytest.fixture(scope="module")
def timer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    asr_oracle.export("default", "web", folder, grammar="timer")
    return folder


@pytest.fixture(scope="module")
def call(tmp_path_factory, two_numbers):
    path = tmp_path_factory.mktemp("audio") / "call.wav"
    soundfile.write(path, two_numbers, 16000)
    return path


@pytest.fixture
def in_node(run):
    """Runs the body of a function that has `recognizer` and `samples`, and returns its result."""

    def evaluate(folder, samples, body):
        script = f"""
            import {{ readFileSync }} from "node:fs";
            import {{ load }} from "{(folder / "recognizer.mjs").as_uri()}";
            const recognizer = await load();
            const samples = new Float32Array(new Uint8Array(readFileSync(0)).buffer);
            console.log(JSON.stringify((() => {{ {body} }})()));"""
        stdin = np.float32(samples).tobytes()
        return json.loads(run("node", "--input-type=module", "-e", script, stdin=stdin))

    return evaluate


def decoded(capsys, *arguments):
    capsys.readouterr()
    assert main(["decode", "--model", "default", "--format", "json", *map(str, arguments)]) == 0
    record = json.loads(capsys.readouterr().out)
    return {key: value for key, value in record.items() if key not in ("audio", "id")}


def test_the_default_model_fits_150_kb(digits):
    assert sum(path.stat().st_size for path in digits.iterdir()) < 150_000


def test_node_gives_the_json_of_decode(digits, in_node, two_numbers, call, capsys):
    heard = in_node(digits, two_numbers / 32768, "return recognizer.transcribe(samples, 16000)")
    assert heard == decoded(capsys, call)
    assert heard["digits"] == 2 * "0415592"


def test_node_gives_its_matches_too(dialler, dialling, in_node, two_numbers, call, capsys):
    body = "return recognizer.transcribe(samples, 16000, { find: true })"
    heard = in_node(dialler, two_numbers / 32768, body)
    assert heard == decoded(capsys, call, "--grammar", dialling, "--find")
    assert [each["slots"]["rest"] for each in heard["matches"]] == ["5592", "5592"]


@pytest.mark.parametrize("rate", [7000, 8000, 11025, 44100, 44101, 192000])
def test_any_rate_is_heard_however_it_is_cut(digits, in_node, two_numbers, rate):
    samples = resample(two_numbers / 32768, 16000, rate)
    body = f"""
        const stream = recognizer.stream({rate}), other = recognizer.stream(16000);
        for (let at = 0, size = 1; at < samples.length; at += size, size = (size * 7) % 5003) {{
            stream.feed(samples.subarray(at, at + size));
            other.feed(samples.subarray(0, 50));
        }}
        return [stream.finish(), recognizer.transcribe(samples, {rate})];"""
    cut, whole = in_node(digits, samples, body)
    assert cut == whole
    words = asr_oracle.load_model("default").transcribe(samples, rate).words
    assert [each["word"] for each in whole["words"]] == [each.word for each in words] != []
    ends = [each.end for each in words]
    assert [each["end"] for each in whole["words"]] == pytest.approx(ends, abs=0.045)


def test_a_stream_of_bytes_gives_pythons_words_and_events(digits, in_node, two_numbers):
    body = """
        const stream = recognizer.stream(16000, { events: true, no_input_timeout: 1.5 });
        const bytes = new Uint8Array(Int16Array.from(samples).buffer), words = [];
        for (let at = 0; at < bytes.length; at += 333)
            words.push(...stream.feed(bytes.subarray(at, at + 333)).map((each) => each.word));
        stream.finish();
        const brief = ({ event, time, text = "" }) => [event, time, text];
        return [words, stream.take_events().map(brief)];"""
    stream = asr_oracle.load_model("default").stream(16000, events=True, no_input_timeout=1.5)
    words = [each.word for each in stream.feed(two_numbers)]
    stream.finish()
    events = [[each.kind, round(each.time, 3), each.text] for each in stream.take_events()]
    assert in_node(digits, two_numbers, body) == [words, events]


def test_a_wrong_call_names_its_cause(digits, in_node):
    body = """
        const finished = recognizer.stream(8000);
        finished.finish();
        return [
            () => recognizer.transcribe(samples),
            () => recognizer.transcribe([samples, samples], 8000),
            () => recognizer.transcribe(samples, 8000, { length: 4 }),
            () => recognizer.stream(8000, { sensitivity: 2 }),
            () => finished.feed(samples),
        ].map((call) => { try { call(); } catch (error) { return error.message; } });"""
    causes = ["sample rate", "one channel", "given at export", "from 0 to 1", "is finished"]
    for cause, message in zip(causes, in_node(digits, np.zeros(9), body), strict=True):
        assert cause in message


class Page:
    def __init__(self, driver, requests):
        self.driver, self.requests = driver, requests

    def find(self, selector):
        return self.driver.find_elements("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.innerText)"
        return self.driver.execute_script(script, selector)

    def wait_for(self, selector, text):
        from selenium.webdriver.support.wait import WebDriverWait

        message = f"no {selector} says {text!r}"
        waiting = WebDriverWait(self.driver, 60, 0.2)
        waiting.until(lambda _: any(text in each for each in self.texts(selector)), message)

    def reload(self, width):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 600}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.driver.refresh()
        self.wait_for("#status", "Ready")

    def choose(self, path, outcome=None):
        self.find("#file")[0].send_keys(str(path))
        if outcome:
            self.wait_for("#status", f"{path.name}: {outcome}")

    def cards(self):
        """Each one's title, and the name of its recording."""
        names = [each.split(" · ")[0] for each in self.texts("#results small")]
        return list(zip(self.texts("#results strong"), names, strict=True))

    def width(self):
        return self.driver.execute_script("return document.documentElement.scrollWidth")


@contextmanager
def opened(folder, *flags):
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs the packages chromium and chromium-driver")
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(f"{self.command} {self.path}")

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags += ("headless", "disable-gpu", "disable-dev-shm-usage", "disable-background-networking")
    flags += ("disable-component-update", "use-fake-device-for-media-stream")
    flags += ("no-sandbox",) * (hasattr(os, "geteuid") and os.geteuid() == 0)
    for flag in flags:
        options.add_argument(f"--{flag}")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            service = webdriver.ChromeService(shutil.which("chromedriver"))
            with webdriver.Chrome(options, service) as driver:
                driver.get(f"http://127.0.0.1:{server.server_port}/")
                page = Page(driver, requests)
                page.wait_for("#status", "Ready")
                yield page
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def browser(digits, call):
    with opened(
        digits, "use-fake-ui-for-media-stream", f"use-file-for-fake-audio-capture={call}"
    ) as page:
        yield page


@pytest.fixture(params=[1280, 390], ids=["desktop", "phone"])
def page(browser, digits, request):
    """Whatever a test does, the page fits its screen, logs no error and sends nothing."""
    browser.reload(request.param)
    yield browser
    assert browser.width() <= request.param
    assert browser.driver.get_log("browser") == []
    assert set(browser.requests) <= {"GET /", *(f"GET /{path.name}" for path in digits.iterdir())}


def saved(path, samples):
    soundfile.write(path, samples, 16000)
    return path


def test_a_file_that_fails_has_its_own_card_above_earlier_results(page, call, tmp_path):
    empty = tmp_path / f"{'long_name_' * 9}.wav"
    empty.touch()
    page.choose(call, "2 results")
    page.choose(empty, "it is empty")
    assert page.cards() == [("It is empty", empty.name), *[("0415592", "call.wav")] * 2]


def test_the_file_that_was_chosen_last_is_the_one_that_is_shown(page, call, two_numbers, tmp_path):
    long = saved(tmp_path / "long.wav", np.tile(two_numbers, 16 * 60 * 16000 // len(two_numbers)))
    page.driver.execute_script("""
        const { decodeAudioData } = BaseAudioContext.prototype;
        const released = new Promise((resume) => (window.release = resume));
        BaseAudioContext.prototype.decodeAudioData = function (bytes) {
            const isLong = bytes.byteLength > 1e7, audio = decodeAudioData.call(this, bytes);
            return isLong ? released.then(() => (window.late = audio)) : audio;
        };""")  # so that the long one is certain to be ready last
    page.choose(long)
    page.choose(call, "2 results")
    page.driver.execute_async_script("""
        const done = arguments[0];
        release();
        setInterval(() => window.late?.then(() => setTimeout(done, 300)), 100);""")
    assert page.cards() == [("0415592", "call.wav")] * 2
    assert page.texts("#status") == ["call.wav: 2 results."]


def test_one_key_starts_and_stops_the_microphone_and_its_results_stay(page, call):
    page.find("#listen")[0].send_keys(" ")
    page.wait_for("#results strong", "415592")  # the capture may begin within the first word
    page.driver.switch_to.active_element.send_keys(" ")
    page.wait_for("#status", "Stopped")
    spoken = page.cards()
    assert {name for _, name in spoken} == {"microphone"}
    page.choose(call, "2 results")
    assert page.cards() == [("0415592", "call.wav")] * 2 + spoken
    first, second = (float(x.split(" · ")[1][:-2]) for x in page.texts("#results small")[:2])
    assert first < second


def test_the_sides_of_a_call_are_heard_apart_and_stereo_is_not(page, two_numbers, tmp_path):
    sides = np.column_stack([two_numbers, np.roll(two_numbers, 24000)])[: len(two_numbers) * 5 // 8]
    sides[:24000, 1] = 0
    page.choose(saved(tmp_path / "sides.wav", sides), "2 results")
    assert page.cards() == [("0415592", f"sides.wav, {side}") for side in ("left", "right")]
    stereo = np.column_stack([two_numbers, np.roll(two_numbers, 9) // 3])
    page.choose(saved(tmp_path / "stereo.wav", stereo), "2 results")
    assert page.cards()[:2] == [("0415592", "stereo.wav")] * 2


def test_the_page_says_what_it_hears_and_suggests_what_people_say(timer):
    with opened(timer) as page:
        for width in (1280, 390):
            page.reload(width)
            assert page.texts("#examples li")[0] == "set a timer for five minutes"
            assert "only these commands: set timer, cancel timer" in page.texts("#hears")[0]
            assert page.width() <= width


def test_the_page_shows_dictation_as_it_is_written(tmp_path):
    asr_oracle.export("english", "web", tmp_path, dictation=True)
    said = Path(asr_oracle.__file__).parent / "grammar" / "examples" / "timer.flac"
    with opened(tmp_path) as page:
        page.choose(said, "1 result")
        assert page.texts("#results strong")[0].endswith(" for 25 minutes")
        assert "twenty five" in " ".join(page.texts("#results .words span"))


def test_the_page_takes_files_and_says_what_went_wrong(dialler, dialling, call):
    with opened(dialler, "deny-permission-prompts") as page:
        page.find("#listen")[0].click()
        page.wait_for("#status", "The microphone was refused")
        drop = """const files = new DataTransfer();
            files.items.add(new File(["path,text"], "<i>calls.csv"));
            dispatchEvent(new DragEvent("drop", { dataTransfer: files }))"""
        page.driver.execute_script(drop)
        page.wait_for("#status", "<i>calls.csv: it is not audio")
        page.find("#file")[0].send_keys(str(call))
        page.wait_for("#status", "2 results")
        assert page.texts("#results strong")[:2] == ["dial", "dial"]
        shown = dict(zip(page.texts("dt"), page.texts("dd"), strict=True))
        assert (shown["rest"], shown["lead"]) == ("5592", '<b>é"??/%s*/asr_x')
        assert page.find("b, i") == []
