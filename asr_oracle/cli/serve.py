"""asr-oracle serve"""

import ipaddress
import logging
from pathlib import Path
from typing import Any

import click

from asr_oracle.cli import options
from asr_oracle.cli.messages import note, report_warning
from asr_oracle.errors import UsageError

_FILE = click.Path(path_type=Path, dir_okay=False, exists=True)


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=2700, show_default=True, metavar="N")
@click.option(
    "--model",
    default="english",
    show_default=True,
    metavar="MODEL",
    help="A model file or a bundled name.",
)
@options.grammar_options
@options.expect_options
@options.dictation_option
@options.pause_option
@options.min_confidence_option
@options.no_input_timeout_option
@options.raw_rate_option("The rate of a client that does not give one.  [default: 8000]")
@options.raw_codec_option
@click.option(
    "--token",
    envvar="ASR_ORACLE_TOKEN",
    show_envvar=True,
    help="Require this of each call, as ?token=TOKEN or in an Authorization header.",
)
@click.option("--tls-cert", type=_FILE, metavar="FILE", help="Serve wss:// with this certificate.")
@click.option("--tls-key", type=_FILE, metavar="FILE", help="Its key, if that is another file.")
@click.option(
    "--allow-origin",
    "origins",
    multiple=True,
    metavar="URL",
    help="Let web pages of this origin call. Repeatable.",
)
@click.option(
    "--workers",
    type=click.IntRange(1, 256),
    default=1,
    metavar="N",
    help="Processes: one for each core.  [default: 1]",
)
@click.option(
    "--max-calls",
    type=click.IntRange(min=1),
    default=1000,
    metavar="N",
    help="Calls at once in each process.  [default: 1000]",
)
@options.seconds_option("--idle-timeout", 300, "End a call that sends nothing for so long.")
@options.seconds_option("--grace", 25, "How long calls may go on after SIGTERM.", least=0)
@click.option("--verbose", is_flag=True, help="Log each call, with nothing that was said in it.")
def command(
    host: str,
    port: int,
    model: str,
    grammar: dict[str, Any],
    expect: dict[str, Any],
    dictation: bool,
    pause: float,
    min_confidence: float,
    no_input_timeout: float | None,
    raw_rate: int | None,
    raw_codec: str | None,
    token: str | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    origins: tuple[str, ...],
    workers: int,
    verbose: bool,
    **limits: Any,
) -> None:
    """Answer telephone systems and other clients, with the WebSocket protocol of vosk-server.

    A client's config may bring its own grammar and expectations. GET /health tells of the server.
    """
    from asr_oracle.serving import access, processes, server, service

    if tls_key and not tls_cert:
        raise UsageError("--tls-key needs --tls-cert")
    if token == "":
        raise UsageError("the token is empty, which would let anyone call")
    question = grammar | expect | {"pause": pause, "min_confidence": min_confidence}
    question["dictation"] = dictation
    offer = service.Service(
        model,
        question,
        sample_rate=raw_rate or 8000,
        raw_codec=raw_codec,
        no_input_timeout=no_input_timeout,
    )
    tls = access.load_certificate(tls_cert, tls_key) if tls_cert else None
    rules = access.Access(token, origins, tls)
    logging.basicConfig(format="%(asctime)s %(message)s")
    server.log.setLevel(logging.INFO if verbose else logging.WARNING)
    with processes.listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        if not token and not ipaddress.ip_address(address).is_loopback:
            report_warning("anyone who can reach this port may call; see --token and --tls-cert")
        url = f"ws{'s' * bool(tls_cert)}://{f'[{address}]' if ':' in address else address}:{port}"
        processes.run(
            lambda: server.Server(offer, rules, server.Limits(**limits)),
            listener,
            workers,
            on_ready=lambda: note(f"Listening on {url}"),
        )
