"""Events as vosk-server's replies: one for each message of audio, with `partial` or with `text`."""

import json
from collections.abc import Sequence
from typing import Any

from asr_oracle.audio import STANDARD_INPUT
from asr_oracle.batch.events import EventRecords
from asr_oracle.serving.config import Config
from asr_oracle.transcript import Event

_ENDS_A_TURN = ("result", "no_match", "no_input")


class Replies:
    """One call's. It remembers the partial result, which is repeated until it changes."""

    def __init__(self) -> None:
        self.records = EventRecords(STANDARD_INPUT)
        self.warnings: list[str] = []  # a config has no reply of its own, so they wait for one
        self.has_config = False
        self._partial = ""
        self._unchanged = json.dumps({"partial": ""})

    def to(self, events: Sequence[Event], config: Config, is_last: bool = False) -> str:
        if not (events or is_last or self.warnings):
            return self._unchanged
        records = [self._record(event) for event in events]
        if is_last:
            self._partial = ""
        self._unchanged = json.dumps({"partial": self._partial})
        is_final = is_last or any(event.kind in _ENDS_A_TURN for event in events)
        if is_final:
            records = [each for each in records if each["event"] != "partial"]
        extras = {"events": records, "warnings": self.warnings}
        extras, self.warnings = {key: x for key, x in extras.items() if x}, []
        if not is_final:
            return json.dumps({"partial": self._partial} | extras)
        reply = _final([each for each in records if each["event"] == "result"], config) | extras
        text = _as_final(reply)
        if reply["text"] and not self.has_config:
            # FreeSWITCH, which sends no config, drops a reply with "" anywhere in it.
            text = text.replace('": ""', '": null')
        return text

    def _record(self, event: Event) -> dict[str, Any]:
        if event.kind == "partial" or event.kind in _ENDS_A_TURN:
            self._partial = event.text if event.kind == "partial" else ""
        return self.records.of(event)


def _final(results: Sequence[dict[str, Any]], config: Config) -> dict[str, Any]:
    """A long message may hold several results. They are joined, as `decode --find` joins them."""
    first = results[0] if results else {}
    reply: dict[str, Any] = {"text": " ".join(each["text"] for each in results)}
    if config.words and results:  # Vosk's clients take this key to mean that words were heard
        reply["result"] = [
            {"word": x["word"], "start": x["start"], "end": x["end"], "conf": x["confidence"]}
            for each in results
            for x in each["words"]
        ]
    reply["confidence"] = min((each["confidence"] for each in results), default=0.0)
    if config.max_alternatives:
        reply["alternatives"] = [dict(reply)]
    if config.question.dictation:
        reply["written"] = " ".join(each.get("written", each["text"]) for each in results)
    reply["digits"] = "".join(each["digits"] for each in results)
    return reply | {"intent": first.get("intent"), "slots": first.get("slots", {})}


def refusal(error: str) -> str:
    """Jitsi reads `text` from any reply that is not partial."""
    return _as_final({"text": "", "error": error})


def _as_final(reply: dict[str, Any]) -> str:
    """FreeSWITCH and Vosk's Java client take any message with "partial" in it for a partial."""
    return json.dumps(reply).replace("partial", "\\u0070artial")
