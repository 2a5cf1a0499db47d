"""The files of one `train` or `distill`: the model, its history, and what is kept for resuming."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from asr_oracle.errors import UsageError
from asr_oracle.files.atomic import replacing
from asr_oracle.files.kinds import Kind
from asr_oracle.files.outputs import claim
from asr_oracle.model.file import write_model
from asr_oracle.pretrained.transcription import remove_journals
from asr_oracle.training import processes
from asr_oracle.training.job import Job
from asr_oracle.training.label.writing import remove_store, write_lines
from asr_oracle.training.steps import CHECKPOINT_NAME, Steps

_BESIDE: dict[str, Kind] = {"history.csv": "text", "history.png": "picture", "problems.txt": "text"}
_WEAK_WORDS_SHOWN = 20
_PANELS = {
    "word_accuracy": "Decoded word accuracy, %",
    "frame_accuracy": "Frame accuracy, %",
    "loss": "Training loss",
    "mean_error": "Mean error from the target vector",
    "top_agreement": "Same top output as the oracle, %",
    "top5_agreement": "Top 5 outputs shared with the oracle, %",
}
_AGREEMENT_PANELS = {
    "word_accuracy": "Agreement with the oracle's words, %",
    "frame_accuracy": "Agreement with the oracle's frames, %",
}


@contextmanager
def claimed(out: Path, say: Callable[[str], None]) -> Iterator[Steps]:
    """What cannot be written is refused now, and not after an hour of training."""
    if out.is_dir():
        raise UsageError(f"{out}: is a folder; name the model file, as in model.safetensors")
    resume = out.with_name(f"{out.name}.resume")
    with ExitStack() as held:
        if processes.rank() == 0:
            held.enter_context(claim(out, "model"))
            for ending, kind in _BESIDE.items():
                held.enter_context(claim(beside(out, ending), kind))
        try:
            yield Steps(resume, say if processes.rank() == 0 else lambda _: None)
        finally:
            for folder in (resume / "labels", resume / "steps", resume):
                with suppress(OSError):  # it goes only if there is nothing in it
                    folder.rmdir()


def beside(out: Path, ending: str) -> Path:
    return out.with_name(f"{out.name.removesuffix('.safetensors')}.{ending}")


def write_outputs(job: Job, out: Path) -> None:
    processes.wait_for_all()
    if processes.rank() == 0:
        write_model(job.model, out)
        if job.history:
            names = [name for name in job.history[-1] if name != "score"]
            rows = [[f"{row[name]:.6g}" for name in names] for row in job.history]
            lines = [",".join(row) for row in (names, *rows)]
            write_lines(beside(out, "history.csv"), lines)
            plot_history(job.history, beside(out, "history.png"), job.has_true_dev)
        (problems := beside(out, "problems.txt")).unlink(missing_ok=True)
        if job.problems:
            write_lines(problems, job.problems)
            job.steps.say(f"Clips with a problem: {len(job.problems)}, all listed in {problems}.")
        _clear(job.folder)
    processes.wait_for_all()
    job.steps.say(f"Wrote {out}: {job.model.network.parameters:,} parameters.")
    for line in _summary(job):
        job.steps.say(line)


def _clear(resume: Path) -> None:
    """Of our own files alone."""
    for path in resume.glob(f"*{CHECKPOINT_NAME}"):  # and what a kill left of one
        path.unlink()
    for folder in (*resume.glob("steps/alignment-*"), *resume.glob("steps/encoder")):
        shutil.rmtree(folder)
    remove_journals(resume)
    for folder in resume.glob("labels"):
        remove_store(folder)


def _summary(job: Job) -> Iterator[str]:
    if job.config.train and not (job.model.lexicon.fillers or job.stand_ins):
        yield "Without --other, the model will hear its words in any speech."
    if job.history:
        yield f"Kept epoch {job.facts['best_epoch']} of {len(job.history)}."
    if job.weak_words and not job.config.vocabulary:  # in running speech, "and" is no miss
        yield "Heard badly; more recordings of these would help:"
        yield from (f"  {line}" for line in job.weak_words[:_WEAK_WORDS_SHOWN])
    yield from job.comparison
    if (accuracy := job.facts.get("word_accuracy")) is None or job.comparison:
        return
    if job.has_true_dev:
        yield f"It has {accuracy:.1f}% word accuracy on dev."
    else:
        yield f"Its agreement with the oracle's transcripts of held-out clips is {accuracy:.1f}%."


def plot_history(
    history: Sequence[Mapping[str, float]], path: Path, has_true_dev: bool = True
) -> None:
    """A panel for each measure that the history has. A line marks the epoch that was kept."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    titles = _PANELS if has_true_dev else _PANELS | _AGREEMENT_PANELS
    names = [name for name in titles if name in history[0]]
    epochs = [row["epoch"] for row in history]
    kept = max(history, key=lambda row: (row.get("score", 0), row["epoch"]))["epoch"]
    rows = -(-len(names) // 3)
    figure = Figure(figsize=(3.8 * min(len(names), 3), 2.8 * rows), layout="constrained")
    for index, name in enumerate(names, start=1):
        panel = figure.add_subplot(rows, min(len(names), 3), index)
        panel.plot(epochs, [row[name] for row in history], marker=".")
        panel.axvline(kept, color="grey", linestyle=":", label="the epoch kept")
        panel.set_title(titles[name], fontsize=10)
        panel.set_xlabel("epoch")
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.axes[0].legend(frameon=False)
    with replacing(path) as partial:
        figure.savefig(partial, dpi=100)
