"""The command line: arguments in, one library call, output out.

A command is the `command` of the module with its name, imported only when it is called. It fails
by raising AsrOracleError, or returns 1 if it has reported some failed inputs itself.
"""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

import click

from asr_oracle.cli.messages import report_error, show_warning
from asr_oracle.errors import AsrOracleError, AsrOracleWarning, UsageError
from asr_oracle.files.outputs import remembering_inputs

COMMANDS = {
    "decode": "Find the digits or words in recordings.",
    "listen": "Print each number or command as it is spoken.",
    "serve": "Answer telephone systems over WebSockets.",
    "align": "Find the time of each word of a known text.",
    "info": "Describe a model.",
    "eval": "Measure and compare models on transcribed audio.",
    "score": "Score another recognizer's output.",
    "prepare": "Write manifests for a known corpus.",
    "train": "Train a model from transcribed audio.",
    "label": "Have an oracle label a pool of audio.",
    "distill": "Train a small model to imitate an oracle.",
    "export": "Convert a model to int8, C, a web page or ONNX.",
    "recipe": "Run a whole experiment.",
}
# Packages that the base install lacks: what needs each, and the extra that brings it.
EXTRAS = {
    "torch": ("training", "train"),
    "pydantic": ("training", "train"),
    "scipy": ("training", "train"),
    "sklearn": ("training", "train"),
    "threadpoolctl": ("training", "train"),
    "PIL": ("a recipe on characters", "ocr"),
    "piper": ("synthetic speech", "oracle"),
    "transformers": ("a pretrained encoder", "oracle"),
    "matplotlib": ("plotting", "plot"),
    "onnx": ("export to ONNX", "onnx"),
    "ziglang": ("export to the web", "web"),
    "sounddevice": ("the microphone", "microphone"),
    "websockets": ("the server", "serve"),
}
_QUICK_TO_START = ("decode", "listen", "serve", "align", "info")
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def _import_quickly(module: str) -> None:
    # The matrices are small: BLAS threads would only slow the start, and compete with --jobs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Modules are never garbage, so the collector need not search them, now or at the exit.
    gc.disable()
    try:
        import_module(module)
    finally:
        gc.freeze()
        gc.enable()
    atexit.register(gc.freeze)


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _QUICK_TO_START and "numpy" not in sys.modules:
            _import_quickly(f"{__name__}.{cmd_name}")
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="asr-oracle")
def _commands() -> None:
    """Tiny speech recognizers, made by oracle learning."""


@_commands.result_callback()
def _exit_status(result: object) -> int:
    return result if isinstance(result, int) else 0


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. The status is 0, or 1 if an input failed, or 2 for a wrong call."""
    _stand_in_for_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Results are UTF-8 everywhere, and a file name that is not goes out as it came in.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    with warnings.catch_warnings():
        warnings.simplefilter("always", AsrOracleWarning)
        warnings.showwarning = show_warning
        try:
            status = _run(list(sys.argv[1:] if arguments is None else arguments))
            sys.stdout.flush()
        except (KeyboardInterrupt, click.Abort):
            return _INTERRUPTED
        except BrokenPipeError:
            _drop_unwritten_output()
            return _PIPE_CLOSED
        except OSError as error:
            report_error(f"{error.filename or 'input or output'}: {error.strerror or error}")
            _drop_unwritten_output()
            return 1
    return status


def _stand_in_for_closed_streams() -> None:
    """A service, or a shell's `>&-`, may start a command without them."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115


def _run(arguments: list[str]) -> int:
    try:
        with remembering_inputs(), _commands.make_context("asr-oracle", arguments) as context:
            return _commands.invoke(context)
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.ClickException as error:
        called = getattr(error, "ctx", None)
        hint = f" See '{called.command_path} --help'." if called else ""
        report_error(" ".join(error.format_message().split()) + hint)
        return error.exit_code
    except AsrOracleError as error:
        report_error(error)
        return 2 if isinstance(error, UsageError) else 1
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in EXTRAS:
            raise
        job, extra = EXTRAS[package]
        report_error(
            f"{job} needs the extra '{extra}' of asr-oracle, as {package} is not installed; "
            f"in a checkout, run: pip install '.[{extra}]'"
        )
        return 1


def _drop_unwritten_output() -> None:
    """Python flushes once more as it exits, and would complain of the same failure."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
