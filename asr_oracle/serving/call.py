"""One call: messages in, replies out. It knows nothing of sockets."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from asr_oracle.errors import UsageError
from asr_oracle.serving.audio import IncomingAudio
from asr_oracle.serving.compiler import Compiled
from asr_oracle.serving.config import Config, Question
from asr_oracle.serving.replies import Replies
from asr_oracle.serving.service import Service
from asr_oracle.stream import Stream
from asr_oracle.transcript import Event

# All calls share one thread, so each gives way after this much work, between pieces of audio.
_SLICE_SECONDS = 0.001
_PIECE_SECONDS = 0.25
_MOST_KEYS_NAMED = 5


class Call:
    def __init__(
        self, service: Service, compile_question: Callable[[Question], Awaitable[Compiled]]
    ) -> None:
        self.replies = Replies()
        self.has_ended = False
        self._service, self._compile = service, compile_question
        self._config, self._prepared = service.config, service.prepared
        self._audio: IncomingAudio | None = None
        self._stream: Stream | None = None
        self._busy_seconds = 0.0

    async def answer(self, message: str | bytes) -> str | None:
        """A config has no reply. A message that cannot be used raises an AsrOracleError."""
        began = time.perf_counter()
        if request := _request_in(message):
            reply = await self._obey(request)
        elif isinstance(message, str):
            raise UsageError(
                'a text message is {"config": {...}}, {"reset": 1} or {"eof": 1}; '
                "send audio as binary messages"
            )
        else:
            config = self._config
            self._audio = self._audio or IncomingAudio(config.raw_codec, config.sample_rate)
            frames, rate = self._audio.feed(message), self._audio.layout.rate
            size = round(_PIECE_SECONDS * rate)
            for at in range(0, len(frames), size):
                if at:
                    began = await self._give_way(began)
                self._stream = self._stream or self._start(rate)
                self._stream.feed(frames[at : at + size])
            reply = self.replies.to(self._take_events(), config)
        await self._give_way(began)
        return reply

    def finish(self) -> str:
        """The reply for the end of the audio. More audio starts a new stream."""
        if self._stream:
            self._stream.finish()
        reply = self.replies.to(self._take_events(), self._config, is_last=True)
        self.replies.records.start += self._stream.duration if self._stream else 0.0
        self._stream = self._audio = None
        return reply

    def _take_events(self) -> list[Event]:
        events = self._stream.take_events() if self._stream else []
        if self._audio and any(event.result for event in events):
            self._audio.refuse_two_sides()
        return events

    def _start(self, sample_rate: int) -> Stream:
        timeout = self._config.no_input_timeout
        return self._service.recognizer.stream(
            sample_rate, prepared=self._prepared, keep=False, no_input_timeout=timeout
        )

    async def _give_way(self, began: float) -> float:
        self._busy_seconds += time.perf_counter() - began
        if self._busy_seconds > _SLICE_SECONDS:
            self._busy_seconds = 0.0
            await asyncio.sleep(0)
        return time.perf_counter()

    async def _obey(self, request: dict[str, Any]) -> str | None:
        if "config" in request:
            own = self._service.config.question
            await self._configure(*self._config.updated(request["config"], own))
        self.has_ended = bool(request.get("eof"))
        return self.finish() if self.has_ended or request.get("reset") else None

    async def _configure(self, config: Config, ignored: list[str]) -> None:
        before = self._config
        if (config.sample_rate, config.raw_codec) != (before.sample_rate, before.raw_codec):
            if self._stream:
                raise UsageError('the rate and the codec can change only after {"reset": 1}')
            self._audio = None
        warnings = [f'the key "{key[:40]}" is ignored' for key in ignored[:_MOST_KEYS_NAMED]]
        if config.question == self._service.config.question:
            self._prepared = self._service.prepared
        elif config.question != before.question:
            self._prepared, advice = await self._compile(config.question)
            warnings += advice
        if self._stream:
            self._stream.expect(prepared=self._prepared, no_input_timeout=config.no_input_timeout)
        self._config, self.replies.has_config = config, True
        self.replies.warnings = warnings or self.replies.warnings


def _request_in(message: str | bytes) -> dict[str, Any] | None:
    """Some clients send every message as binary. Samples never happen to be such JSON."""
    if isinstance(message, bytes):
        message = message.removesuffix(b"\0")  # the end of a string in C
        if not message[:16].lstrip().startswith(b"{"):
            return None
    with suppress(ValueError, RecursionError):
        request = json.loads(message)
        if isinstance(request, dict) and request.keys() & {"config", "eof", "reset"}:
            return request
    return None
