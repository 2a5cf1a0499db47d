"""Servers of the tests' own on loopback, and a client that speaks as the connectors do."""

import json
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from asr_oracle.cli.decode import EXAMPLE

PATIENCE = 60


@contextmanager
def running(*options):
    command = [sys.executable, "-m", "asr_oracle", "serve", "--port", "0", *map(str, options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            found = next(filter(None, (re.search(r"wss?://\S+", x) for x in process.stderr)))
            yield SimpleNamespace(url=found[0], port=int(found[0].split(":")[2]), process=process)
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def server():
    with running() as started:
        yield started


@pytest.fixture
def start_server():
    with ExitStack() as stack:
        yield lambda *options: stack.enter_context(running(*options))


@pytest.fixture(scope="session")
def speech():
    """The bundled recording of 0415592 at 8 kHz, and then a pause."""
    return np.pad(soundfile.read(EXAMPLE, dtype="int16")[0], (0, 16000)).tobytes()


class Line:
    def __init__(self, socket):
        self.socket = socket

    def configure(self, **config):
        self.socket.send(json.dumps({"config": config}))

    def reply(self):
        message = self.socket.recv(PATIENCE)
        reply = json.loads(message)
        assert ("partial" in message) == ("partial" in reply)  # as Vosk's Java client tells them
        return reply

    def say(self, audio, size=3200):
        replies = []
        for at in range(0, len(audio), size):
            self.socket.send(audio[at : at + size])
            replies.append(self.reply())
        return replies

    def end(self):
        self.socket.send('{"eof" : 1}')
        return self.reply()

    def results(self, audio, size=3200):
        return [reply for reply in self.say(audio, size) if reply.get("text")]

    def close_code(self):
        with suppress(ConnectionClosed):
            while True:
                self.reply()
        return self.socket.close_code


@pytest.fixture
def dial():
    with ExitStack() as stack:

        def dial(url, **options):
            options |= {"proxy": None, "open_timeout": PATIENCE, "close_timeout": 1}
            return Line(stack.enter_context(connect(url, **options)))

        yield dial
