"""What vosk-server's clients send and read, and what our config adds."""

import base64
import io
import json
import os
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

import asr_oracle
from asr_oracle import AsrOracleError, Event, Match, Transcript
from asr_oracle.audio import read_audio
from asr_oracle.serving.audio import IncomingAudio
from asr_oracle.serving.config import Config, Question
from asr_oracle.serving.replies import Replies

TEXT, DIGITS = "zero four one five five nine two", "0415592"
GRAMMAR = "#JSGF V1.0; grammar g; public <account> = (zero four one) {branch} five five nine two;"


def in_ulaw(speech):
    file = io.BytesIO()
    soundfile.write(file, np.frombuffer(speech, "<i2"), 8000, "ULAW", format="RAW")
    return file.getvalue()


def test_asterisk_sends_no_config_and_reads_partial_or_text(server, dial, speech):
    line = dial(server.url, subprotocols=["ws"], compression=None, user_agent_header=None)
    replies = line.say(speech, 3200)
    assert all(("partial" in reply) != ("text" in reply) for reply in replies)
    assert any(reply.get("partial", "").startswith("zero four") for reply in replies)
    [final] = [reply for reply in replies if "text" in reply]
    assert (final["text"], final["digits"]) == (TEXT, DIGITS)
    assert [each["word"] for each in final["result"]] == TEXT.split()
    assert set(final["result"][0]) == {"word", "start", "end", "conf"}
    assert (line.end()["text"], line.close_code()) == ("", 1000)


def updated(given, config=None, servers_own=None):
    return (config or Config()).updated(given, servers_own or Question())[0]


def said(replies):
    return " ".join(reply["text"] for reply in replies if reply.get("text"))


def as_file(speech, rate, kind="WAV", subtype="PCM_16", channels=1):
    file, samples = io.BytesIO(), soxr.resample(np.frombuffer(speech, "<i2") / 32768, 8000, rate)
    soundfile.write(file, np.tile(samples[:, None], channels), rate, subtype, format=kind)
    return file.getvalue()


@pytest.mark.parametrize("has_config", [False, True])
def test_a_final_reply_never_holds_the_word_partial_even_if_it_was_said(has_config):
    match, replies = Match("impartial", "partial", {}, 0.2, 0.8, 0.9), Replies()
    result = Event("result", 1.0, "impartial", Transcript("impartial", "", 0.9, matches=(match,)))
    replies.has_config = has_config
    text = replies.to([Event("partial", 0.5, "partial"), result], Config())
    assert "partial" not in text
    assert ('""' in text) == has_config  # FreeSWITCH sends none, and drops a reply with that
    reply = json.loads(text)
    assert (reply["text"], reply["intent"]) == ("impartial", "partial")
    assert [each["event"] for each in reply["events"]] == ["result"]


def test_a_turn_without_words_has_no_key_result(server, dial):
    line = dial(server.url)
    line.configure(no_input_timeout=1, max_alternatives=2)
    for reply in (*line.say(bytes(32000), 32000), line.end()):
        assert (reply["text"], "result" in reply) == ("", False)
        assert reply["alternatives"] == [{"text": "", "confidence": 0}]


@pytest.mark.parametrize(
    ("rate", "subtype", "channels", "size"),
    [(16000, "PCM_16", 1, 2**20), (8000, "ULAW", 1, 8000), (22050, "FLOAT", 2, 50_001)],
)
def test_a_wav_is_heard_as_its_header_says(server, dial, speech, rate, subtype, channels, size):
    line, wav = dial(server.url), as_file(speech[:-32000], rate, "WAV", subtype, channels)
    assert said([*line.say(wav, size), line.end()]) == TEXT


@settings(max_examples=30)
@given(st.lists(st.integers(0, 400), max_size=6))
def test_a_wavs_samples_come_out_however_it_is_cut_and_its_tags_do_not(cuts):
    samples = np.arange(150, dtype="<i2")
    wav = as_file(samples.tobytes(), 8000) + b"LIST\x20\0\0\0INFO" + 28 * b"x"
    audio, places = IncomingAudio("ulaw", 44100), [0, *sorted(cuts), len(wav)]
    heard = np.concatenate([audio.feed(wav[a:b]).ravel() for a, b in pairwise(places)])
    assert (np.rint(heard * 32768).tolist(), audio.layout.rate) == (samples.tolist(), 8000)


def test_each_message_may_be_a_wav_and_a_header_may_have_no_size(speech):
    audio, wav = IncomingAudio(None, 8000), as_file(speech[:4000], 16000)
    assert [len(audio.feed(wav)) for _ in range(3)] == [4000] * 3
    assert len(audio.feed(wav[:40] + bytes(4) + bytes(1000))) == 500
    with pytest.raises(AsrOracleError, match="another rate"):
        audio.feed(as_file(speech[:4000], 8000))


@pytest.mark.parametrize(
    ("kind", "subtype", "name"),
    [
        ("OGG", "OPUS", "Ogg"),
        ("FLAC", "PCM_16", "FLAC"),
        ("MP3", None, "MP3"),
        ("WAV", "GSM610", "compressed WAV"),
        (None, None, "WebM"),
    ],
)
def test_compressed_audio_is_refused_by_its_name(server, dial, speech, kind, subtype, name):
    webm = bytes.fromhex("1a45dfa3 9f 4286 81 01 42f7 81 01") + bytes(99)
    line = dial(server.url)
    line.socket.send(as_file(speech, 8000, kind, subtype) if kind else webm)
    assert (name in line.reply()["error"], line.close_code()) == (True, 1008)


def test_the_two_sides_of_a_call_in_one_wav_are_refused_and_not_mixed(server, dial, speech):
    one, file = np.frombuffer(speech[:-32000], "<i2"), io.BytesIO()
    sides = [np.pad(one, (0, len(one))), np.pad(one, (len(one), 0))]
    soundfile.write(file, np.pad(np.column_stack(sides), ((0, 16000), (0, 0))), 8000, format="WAV")
    [reply] = dial(server.url).say(file.getvalue(), 2**20)
    assert (reply["text"], "different speech" in reply["error"]) == ("", True)


def test_a_client_may_send_everything_as_binary(server, dial, speech):
    line = dial(server.url)
    line.socket.send(b'{"config": {"words": 0}}')
    assert line.say(b"{}" + speech[:-32000], len(speech))[0].keys() >= {"partial"}
    line.socket.send(b'{"eof": 1}')
    reply = line.reply()
    assert (reply["digits"], "result" in reply, line.close_code()) == (DIGITS, False, 1000)


def test_jitsi_sends_a_float_rate_and_may_send_all_its_audio_at_once(server, dial, speech):
    audio = soxr.resample(np.frombuffer(speech * 2, "<i2"), 8000, 24000).tobytes()
    line = dial(server.url)
    line.socket.send('{"config" : {"sample_rate" : 24000.0 }}')
    [reply] = line.say(audio, len(audio))
    assert (reply["text"], reply["digits"]) == (f"{TEXT} {TEXT}", DIGITS * 2)


def test_vosks_own_options_are_understood(server, dial, speech):
    line = dial(server.url)
    digits = ["zero one two three four five", "six seven eight nine oh", "[unk]"]
    line.configure(phrase_list=digits, words=0, max_alternatives="5", speed=2)
    replies = line.say(speech)
    [final] = [reply for reply in replies if reply.get("text")]
    assert (final["alternatives"][0]["text"], "result" in final) == (TEXT, False)
    assert final["digits"] == DIGITS
    assert replies[0]["warnings"][0] == 'the key "speed" is ignored'


def test_values_are_cast_as_vosk_server_casts_them():
    given = {"max_alternatives": "3", "words": "true", "sample_rate": "16000.0"}
    assert updated(given) == Config(sample_rate=16000, words=True, max_alternatives=3)
    assert updated({"max_alternatives": 2.0, "words": ""}) == Config(
        words=False, max_alternatives=2
    )
    assert updated({"words": None, "max_alternatives": None}) == Config()


def test_a_phrase_list_is_a_loop_over_its_words_alone(server, dial, speech):
    line = dial(server.url)
    line.configure(phrase_list=["zero one two three four five nine stop"])
    assert said(line.say(speech, 20_000)) == TEXT
    line.configure(phrase_list=["one", 'two "[unk]', "[unk]", "(a|b);\\"])
    assert set(said([*line.say(speech, 20_000), line.end()]).split()) <= {"one", "two", "a", "b"}


@pytest.mark.parametrize("empty", [[], ["[unk]"], None])
def test_an_empty_phrase_list_leaves_what_the_server_was_started_with(empty):
    own = Question(length=4)
    assert updated({"phrase_list": empty}, Config(own), own).question == own
    listed = updated({"phrase_list": ["yes"]}, Config(own), own)
    assert updated({"phrase_list": empty}, listed, own).question == own != listed.question


@pytest.mark.parametrize("value", [10**400, float("inf"), float("nan")], ids=["huge", "inf", "nan"])
def test_a_number_that_no_float_holds_is_refused_by_its_key(value):
    with pytest.raises(AsrOracleError, match="no_input_timeout"):
        updated({"no_input_timeout": value})


def test_reset_gives_the_result_so_far_and_the_calls_clock_goes_on(server, dial, speech):
    line, cut = dial(server.url), speech[:-32000]
    assert line.results(cut) == []
    line.socket.send('{"reset" : 1}')
    first, [second] = line.reply(), line.results(speech)
    assert (first["digits"], second["digits"]) == (DIGITS, DIGITS)
    later = second["result"][0]["start"] - first["result"][0]["start"]
    assert later == pytest.approx(len(cut) / 16000, abs=0.002)


@pytest.mark.parametrize("size", [321, 100_000])
def test_a_calls_events_are_those_of_listen_however_the_audio_is_cut(server, dial, speech, size):
    command = [sys.executable, "-m", "asr_oracle", "listen", "-", "--events", "--length", "7"]
    command += ["--model", "english"]
    listened = subprocess.run(command, input=speech, capture_output=True, check=True).stdout
    line = dial(server.url)
    line.configure(length=7)
    events = [x for reply in [*line.say(speech, size), line.end()] for x in reply.get("events", ())]
    expected = [json.loads(each) for each in listened.splitlines()]
    assert [x for x in expected if x["event"] != "partial" or x in events] == events
    assert ("partial" in {x["event"] for x in events}) == (size < len(speech))
    assert (events[0]["event"], events[-1]["digits"]) == ("speech_start", DIGITS)


def test_the_question_changes_between_turns_and_the_old_one_does_not_linger(server, dial, speech):
    line = dial(server.url)
    line.configure(length=12, no_input_timeout=1)
    assert line.say(bytes(32000), 32000)[0]["events"][0]["event"] == "no_input"
    line.configure(grammar=GRAMMAR, no_input_timeout=None)
    [reply] = line.results(speech)
    assert (reply["intent"], reply["slots"]) == ("account", {"branch": "zero four one"})
    line.configure(choices=[DIGITS, "123"])
    [reply] = line.results(speech)
    assert (reply["intent"], reply["digits"]) == (None, DIGITS)


def test_the_servers_grammar_serves_any_client_and_takes_its_lexicon(start_server, dial, speech):
    respelt = TEXT.replace("nine", "elephant")
    url = start_server("--phrase", respelt, "--phrase", TEXT[:13], "--raw-codec", "ulaw").url
    assert respelt not in [reply["intent"] for reply in dial(url).results(in_ulaw(speech))]
    line = dial(url)
    line.configure(lexicon="elephant N AY N")
    assert [reply["intent"] for reply in line.results(in_ulaw(speech))] == [respelt]
    line = dial(start_server("--model", "default", "--phrase", TEXT).url)
    assert [reply["intent"] for reply in line.results(speech)] == [TEXT]


def test_a_client_fills_the_lists_of_the_grammar_that_it_has(server, dial, speech):
    line = dial(server.url)
    grammar = "#JSGF V1.0; grammar g; public <call> = zero four <who> {who};"
    line.configure(grammar=grammar, lists={"who": ["one five five nine two", "mother"]})
    assert [x["slots"] for x in line.results(speech)] == [{"who": "one five five nine two"}]
    line.configure(lists={"who": ["mother"]})
    assert line.results(speech) == []
    line.configure(lists={"who": "/a/file.txt"})
    assert "a list of phrases for each rule" in line.reply()["error"]


def test_a_clients_wake_phrase_must_come_before_its_phrases(server, dial, speech):
    line = dial(server.url)
    line.configure(phrases=["five five nine two"], wake="zero four one")
    assert said(line.say(speech)) == "five five nine two"
    line.configure(wake=["hey computer"])
    assert said(line.say(speech)) == ""


def test_a_server_that_dictates_gives_vosks_clients_every_word(start_server, dial, speech):
    timer = Path(asr_oracle.__file__).parent / "grammar" / "examples" / "timer.flac"
    audio = np.pad(np.rint(32767 * read_audio(timer)).astype("<i2"), (0, 16000)).tobytes()
    line = dial(start_server("--dictation").url)
    replies = line.say(audio)
    assert any("for twenty" in reply.get("partial", "") for reply in replies)
    [reply] = [each for each in replies if each.get("text")]
    assert reply["text"].endswith("for twenty five minutes")
    assert [each["word"] for each in reply["result"]] == reply["text"].split()
    assert (reply["written"].endswith("for 25 minutes"), reply["digits"]) == (True, "25")
    line.configure(length=7)
    assert ["written" in each for each in line.results(speech)] == [False]
    line.configure(length=None)
    assert "minutes" in said(line.say(audio))
    line.configure(dictation=False)
    assert said(line.say(audio)) == "twenty five"


def test_the_dial_plan_of_the_docs_gives_each_question_its_own_answer(server, dial, speech):
    """The first caller is still speaking when Asterisk's timer ends the question."""
    page = (Path(__file__).parents[2] / "docs" / "conversation.md").read_text("utf-8")
    steps, line, answers = re.findall(r"n(?:\(\w+\))?,Speech(\w+)", page), None, []
    for audio in (speech[:-32000], bytes(48000)):
        for step in steps:
            if step == "Create" and line is None:
                line = dial(server.url, subprotocols=["ws"])
            elif step == "Background":
                answers.append(said(line.say(audio)))
            elif step == "Destroy":
                line.socket.send('{"eof" : 1}')
                line = None
    assert answers == ["", ""]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("a1 -", max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("a"), inner),
    max_leaves=3,
)
KEYS = "sample_rate length choices phrase_list grammar lexicon lists wake pause max_alternatives"


@settings(max_examples=30)
@given(st.dictionaries(st.sampled_from(KEYS.split()), VALUES, max_size=2) | VALUES)
def test_any_config_is_refused_or_gives_a_question_that_can_be_shared(given):
    try:
        config = updated(given)
    except AsrOracleError:
        return
    assert {config.question} == {updated(given).question}
    assert type(config.sample_rate) is int


def test_the_twilio_relay_passes_on_a_call_and_stops_the_prompt(server, dial, speech):
    settings = {"RECOGNIZER_URL": server.url, "RELAY_PORT": "0", "RELAY_SECRET": "secret"}
    command = [sys.executable, Path(__file__).parents[2] / "examples" / "twilio_relay.py"]
    with subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE) as relay:
        try:
            url = f"ws://127.0.0.1:{int(relay.stdout.readline().split()[-1])}"
            assert dial(f"{url}/guess").close_code() == 1000
            twilio, audio = dial(f"{url}/secret"), in_ulaw(speech[:-32000])
            payloads = (base64.b64encode(audio[at : at + 160]) for at in range(0, len(audio), 160))
            for message in (
                {"event": "connected", "protocol": "Call", "version": "1.0.0"},
                {"event": "start", "start": {"streamSid": "MZ1", "callSid": "CA1"}},
                *(
                    {"event": "media", "media": {"track": "inbound", "payload": each.decode()}}
                    for each in payloads
                ),
                {"event": "stop"},
            ):
                twilio.socket.send(json.dumps(message))
            assert twilio.reply() == {"event": "clear", "streamSid": "MZ1"}
            heard = json.loads(relay.stdout.readline())
            assert (heard["call"], heard["digits"]) == ("CA1", DIGITS)
        finally:
            relay.terminate()
