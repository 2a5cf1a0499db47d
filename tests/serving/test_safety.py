"""A server that is left running."""

import asyncio
import http.client
import json
import multiprocessing
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import time
from contextlib import suppress
from itertools import product
from pathlib import Path

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from asr_oracle import AsrOracleError, load_model
from asr_oracle.cli import main
from asr_oracle.grammar import GrammarSource
from asr_oracle.serving import compiler
from asr_oracle.serving.call import Call
from asr_oracle.serving.compiler import Compiler
from asr_oracle.serving.config import Question
from asr_oracle.serving.service import Service

DIGITS = "0415592"
HANDSHAKE = (
    b"GET / HTTP/1.1\r\nHost: 127.0.0.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
)
WORDS = "zero one two three four five six seven eight nine"


def health(server):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    connection.request("GET", "/health")
    return json.load(connection.getresponse())


def status_of(dial, url, **options):
    try:
        dial(url, **options)
    except InvalidStatus as error:
        return error.response.status_code
    return 101


def wait_until(condition):
    for _ in range(600):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def refuses_connections(server):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", server.port)) != 0


def test_it_binds_to_loopback_and_names_a_port_that_is_taken(server, capsys):
    assert server.url.startswith("ws://127.0.0.1:")
    assert main(["serve", "--port", str(server.port)]) == 1
    assert "Address already in use; choose another" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("origin", "status"),
    [("https://other.example", 403), ("null", 403), ("http://127.0.0.1:{}", 101)],
)
def test_a_foreign_origin_is_refused(server, dial, origin, status):
    assert status_of(dial, server.url, origin=origin.format(server.port)) == status


def test_a_page_whose_name_leads_to_this_machine_is_still_foreign(server, dial):
    place = f"other.example:{server.port}"
    with socket.create_connection(("127.0.0.1", server.port)) as own:
        assert status_of(dial, f"ws://{place}", sock=own, origin=f"http://{place}") == 403


def test_a_token_is_needed_for_calls_and_calls_are_counted(start_server, dial):
    server = start_server("--token", "a+b", "--max-calls", 3, "--allow-origin", "https://a.example")
    assert [status_of(dial, server.url + x) for x in ("", "/?token=a", "/?token=é")] == [401] * 3
    assert health(server) == {"status": "ok", "calls": 0}
    dial(f"{server.url}/?token=a+b", origin="https://a.example")
    dial(server.url, additional_headers={"Authorization": "Bearer a+b"})
    last = dial(server.url.replace("//", "//asterisk:a+b@"))
    assert health(server) == {"status": "full", "calls": 3}
    assert status_of(dial, f"{server.url}/?token=a%2Bb") == 503
    last.end()
    wait_until(lambda: health(server)["calls"] == 2)
    assert status_of(dial, f"{server.url}/?token=a%2Bb") == 101


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_call_goes_over_tls(start_server, dial, speech, tmp_path, capsys):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*making.split(), *names], check=True, capture_output=True)
    server = start_server("--tls-cert", certificate, "--tls-key", key)
    line = dial(server.url, ssl=ssl.create_default_context(cafile=certificate))
    assert [reply["digits"] for reply in line.results(speech, 50_000)] == [DIGITS]
    assert main(["serve", "--port", "0", "--tls-cert", str(certificate)]) == 1
    assert "cert.pem: not a certificate with its key" in capsys.readouterr().err


def test_a_client_cannot_name_a_file(server, dial, speech, tmp_path):
    (tmp_path / "list.txt").write_text(DIGITS)
    (tmp_path / "g.jsgf").write_text("#JSGF V1.0; grammar g; public <secret> = <digits>;")
    importing = f"#JSGF V1.0; grammar h; import <{tmp_path}/g.*>; public <a> = <secret>;"
    for config in (
        {"model": "default"},
        {"choices": str(tmp_path / "list.txt")},
        {"grammar": str(tmp_path / "g.jsgf")},
        {"grammar": importing},
        {"grammar": importing.replace(f"{tmp_path}/", "")},
    ):
        line = dial(server.url)
        line.socket.send(json.dumps({"config": config}))
        with suppress(ConnectionClosed):
            line.socket.send(speech)
        assert line.reply()["text"] == ""


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("audio as text", "send audio as binary"),
        ("[" * 100_000, "a text message is"),
        ('{"config": {"sample_rate": 0}}', "sample_rate"),
        ('{"config": {"sample_rate": 16000}}', "can change only after"),
        ('{"config": {"pattern": "("}}', "pattern"),
        ('{"config": {"grammar": "#JSGF V1.0;\\ngrammar g;\\npublic <a> = (one;"}}', "line 3"),
    ],
    ids=range(6),
)
def test_a_bad_message_gets_its_cause_and_ends_the_call(server, dial, message, cause):
    line = dial(server.url)
    line.say(bytes(320))
    line.socket.send(message)
    reply = line.reply()
    assert (cause in reply["error"], reply["text"], line.close_code()) == (True, "", 1008)


def test_a_message_past_the_limit_is_refused_from_its_header(server, dial):
    line = dial(server.url)
    line.socket.socket.sendall(b"\x82\xff" + (2**20 + 1).to_bytes(8, "big") + bytes(4))
    assert line.close_code() == 1009


def test_silent_and_broken_clients_hold_up_no_call(server, dial, speech):
    with socket.create_connection(("127.0.0.1", server.port)) as half_a_handshake:
        half_a_handshake.sendall(b"GET / HTTP/1.1\r\n")
        dial(server.url).socket.socket.sendall(b"\x82\xfe\x10")  # half a frame
        dial(server.url).socket.socket.sendall(b"\xff" * 100)
        assert [reply["digits"] for reply in dial(server.url).results(speech)] == [DIGITS]


def test_a_client_that_reads_nothing_is_dropped_and_its_replies_do_not_pile_up(start_server, dial):
    server, reset = start_server("--idle-timeout", 1), b'\x81\x8b\0\0\0\0{"reset":1}'
    with socket.socket() as deaf:
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        deaf.connect(("127.0.0.1", server.port))
        deaf.sendall(HANDSHAKE)
        assert deaf.recv(4096).startswith(b"HTTP/1.1 101")
        deaf.settimeout(60)
        with pytest.raises(ConnectionError):  # the server stops reading, and then hangs up
            deaf.sendall(reset * 3_000_000)
    assert dial(server.url).say(bytes(320)) == [{"partial": ""}]


def test_a_call_is_answered_while_another_sends_far_faster_than_real_time(speech):
    service, answered = Service("default", {}), []

    async def send(name, audio):
        await Call(service, None).answer(audio)
        answered.append(name)

    async def both():
        await asyncio.gather(send("hasty", speech * 10), send("live", speech[:1600]))

    asyncio.run(both())
    assert answered == ["live", "hasty"]


def test_a_costly_grammar_holds_up_only_its_own_call(server, dial, speech):
    waiting, other = dial(server.url), dial(server.url)
    other.configure(length=7)
    other.say(bytes(320))
    phrases = [" ".join(each) for each in product(WORDS.split(), repeat=4)]
    waiting.configure(phrases=phrases)
    waiting.socket.send(bytes(320))
    waiting.socket.ping().wait(60)
    assert [reply["digits"] for reply in other.results(speech, 20_000)] == [DIGITS]
    with pytest.raises(TimeoutError):
        waiting.socket.recv(0)
    assert waiting.reply()["partial"] == ""


def test_a_grammar_is_compiled_once_for_all_calls_or_given_up_on():
    recognizer, question = load_model("default"), Question(length=4)

    async def compile_thrice(own):
        both = await asyncio.gather(own.compile(question), own.compile(question))
        return *both, await own.compile(question)

    first, second, third = asyncio.run(compile_thrice(Compiler(recognizer)))
    assert first is second is third
    with pytest.raises(AsrOracleError, match="not compiled within 0 s"):
        asyncio.run(Compiler(recognizer, most_seconds=0).compile(Question(pattern="[0-9]{40}")))


def test_compiled_questions_share_the_models_language_model():
    recognizer = load_model("english")
    compiled = asyncio.run(Compiler(recognizer).compile(Question(dictation=True)))
    language = compiled.prepared.request.task.fields["graph"]["language"]
    assert language["branches"] is recognizer.model.language_model.arrays["branches"]


def costly_phrases(first):
    """They take several seconds to compile."""
    return [" ".join((first, *each)) for each in product(WORDS.split(), repeat=5)][:30_000]


def test_a_cheap_question_overtakes_the_costly_ones_that_fill_every_long_lane(monkeypatch):
    monkeypatch.setattr(compiler, "LANES", {0.3: 4, float("inf"): 1})

    async def race(own):
        sources = (GrammarSource(phrases=tuple(costly_phrases(x))) for x in ("yes", "no"))
        costly = [asyncio.create_task(own.compile(Question(each))) for each in sources]
        await asyncio.sleep(0.01)
        await own.compile(Question(length=4))
        return [task.done() for task in costly]

    assert asyncio.run(race(Compiler(load_model("default")))) == [False, False]
    wait_until(lambda: not multiprocessing.active_children())


def test_a_question_that_outgrows_a_short_lane_is_compiled_in_a_longer_one(monkeypatch):
    monkeypatch.setattr(compiler, "LANES", {0.0: 4, float("inf"): 1})

    async def both(own):
        sources = (GrammarSource(phrases=(word,)) for word in ("yes", "no"))
        return await asyncio.gather(*(own.compile(Question(each)) for each in sources))

    compiled = asyncio.run(both(Compiler(load_model("default"))))
    assert [each.prepared.request.words for each in compiled] == [("yes",), ("no",)]


@pytest.mark.skipif(sys.platform != "linux", reason="finds the processes in /proc")
@pytest.mark.parametrize("messages", [0, 20], ids=["at once", "behind unread audio"])
def test_the_work_stops_when_its_caller_hangs_up(server, dial, messages):
    def children(pid):
        files = Path(f"/proc/{pid}/task").glob("*/children")
        return [child for file in files for child in file.read_text().split()]

    def compiling():
        return [each for child in children(server.process.pid) for each in children(child)]

    line, phrases = dial(server.url), costly_phrases(f"oh {messages}")[:25_000]
    line.configure(phrases=phrases)
    for _ in range(messages):
        line.socket.send(bytes(3200))
    wait_until(compiling)
    line.socket.socket.shutdown(socket.SHUT_RDWR)
    wait_until(lambda: not compiling())
    again = dial(server.url)  # had the work been finished, this would be answered at once
    again.configure(phrases=phrases)
    wait_until(compiling)


def test_an_idle_call_gets_its_result_and_the_log_has_no_digits(start_server, dial, speech):
    server = start_server("--idle-timeout", 1, "--verbose", "--token", "hunter")
    wrong = dial(f"{server.url}/?token=hunter")
    wrong.configure(choices=[f"{DIGITS}?"])
    assert DIGITS in wrong.reply()["error"]
    line = dial(f"{server.url}/?token=hunter")
    line.say(speech[:-32000], len(speech))
    assert (line.reply()["digits"], line.close_code()) == (DIGITS, 1001)
    server.process.terminate()
    log = server.process.stderr.read()
    assert ("1 results, idle for too long" in log, log.count("\n")) == (True, 2)
    assert not any(secret in log for secret in (DIGITS, "zero", "hunter"))


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_refuses_new_calls_and_lets_the_others_end(start_server, dial, speech, workers):
    server = start_server("--workers", workers)
    line = dial(server.url)
    line.say(speech[:20_000])
    server.process.terminate()
    wait_until(lambda: refuses_connections(server))
    assert [reply["digits"] for reply in line.results(speech[20_000:], 50_000)] == [DIGITS]
    line.end()
    assert (server.process.wait(60), server.process.stderr.read()) == (0, "")


def test_a_call_that_outlasts_the_grace_gets_its_result(start_server, dial, speech):
    server = start_server("--grace", 0)
    line = dial(server.url)
    line.say(speech[:-32000], len(speech))
    server.process.terminate()
    assert (line.reply()["digits"], line.close_code(), server.process.wait(60)) == (DIGITS, 1001, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
def test_a_worker_that_dies_is_replaced_and_none_outlives_the_server(start_server, dial, speech):
    server = start_server("--workers", 2)
    pid = server.process.pid
    workers = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    assert len(workers) == 2
    for worker in workers:
        os.kill(int(worker), signal.SIGKILL)
    assert [reply["digits"] for reply in dial(server.url).results(speech, 50_000)] == [DIGITS]
    server.process.kill()
    wait_until(lambda: refuses_connections(server))
