"""How `label` and `distill` scale. The pools repeat the audio of MANIFEST, as files of 5 s.

python benchmarks/pool_scaling.py paper MANIFEST      3 million frames, labelled and distilled
python benchmarks/pool_scaling.py memory MANIFEST     1, 8 and 80 hours (needs 8 GB of disk)
python benchmarks/pool_scaling.py store MANIFEST      a label store against tensors in memory
python benchmarks/pool_scaling.py processes MANIFEST  two processes against one, by seed
"""

import argparse
import csv
import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from measured_process import ASR_ORACLE, Cost, measure

from asr_oracle.corpus import iter_clips, read_utterances

CLIP_SECONDS = 5
TORCHRUN = (sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2")
TWO_PROCESSES = (*TORCHRUN, "--master-addr=127.0.0.1", "-m", "asr_oracle")


def write_clips(manifest: Path, folder: Path, suffix: str) -> None:
    audio = np.concatenate([samples for _, samples in iter_clips(read_utterances(manifest))])
    size = 8000 * CLIP_SECONDS
    for at in range(len(audio) // size):
        soundfile.write(folder / f"{at}.{suffix}", audio[at * size : (at + 1) * size], 8000)


def label(oracle: str, folder: Path, hours: float) -> Path:
    names = sorted(path.name for path in folder.glob("[0-9]*.*"))
    pool, store = folder / "pool.jsonl", folder / f"{hours:.0f}h"
    with pool.open("w") as file:
        for at in range(round(hours * 3600 / CLIP_SECONDS)):
            row = {"audio_filepath": names[at % len(names)], "duration": CLIP_SECONDS}
            print(json.dumps(row), file=file)
    sources = ["--oracle", oracle, "--pool", pool, "--copies", 0]
    cost = measure([*ASR_ORACLE, "label", *sources, "--out", store])
    speed = hours * 3600 / cost.cpu_seconds
    show(f"label {hours:.1f} h", cost, f"{speed:,.0f} times real time on one core")
    return store


def distill(store: Path, *options: object, program: tuple[str, ...] = ASR_ORACLE) -> None:
    out = store.with_name("otn.safetensors")
    cost = measure(
        [*program, "distill", "--labels", store, "--hidden", 100, *options, "--out", out]
    )
    with out.with_suffix(".history.csv").open() as file:
        rows = list(csv.DictReader(file))
    name = f"distill {store.name} {' '.join(map(str, options))}" + " (2)" * (program != ASR_ORACLE)
    shown = ("epoch", "loss", "top_agreement", "word_accuracy")
    last = ", ".join(f"{key} {value}" for key, value in rows[-1].items() if key in shown)
    show(name, cost, last)


def show(name: str, cost: Cost, more: str) -> None:
    spent = f"{cost.seconds:.0f} s, {cost.cpu_seconds:.1f} s of CPU, {cost.megabytes:.0f} MB"
    print(f"{name}: {spent}; {more}", flush=True)


def compare_with_memory(folder: Path) -> None:
    """The same network, batch size and trainer; in memory, the inputs are already stacked."""
    import torch

    from asr_oracle.training.config import Targets
    from asr_oracle.training.fit.architectures import mlp
    from asr_oracle.training.fit.frames import Frames
    from asr_oracle.training.fit.losses import Batch, Loss, rows_of
    from asr_oracle.training.fit.torch_network import LayerSpec, TorchNetwork
    from asr_oracle.training.fit.trainer import FitSettings, fit, shuffled_rows
    from asr_oracle.training.label.reading import StoreReader
    from asr_oracle.training.label.store import open_store

    store, size, rng = open_store(folder), 1024, np.random.default_rng(0)
    specs = [*mlp([100]), LayerSpec(store.student.network.units, activation="linear")]
    module = TorchNetwork(specs, np.zeros(26), np.full(26, 0.1))
    reader = StoreReader(store, 0, 500_000, True, Targets())
    network = module.to_network()

    def streamed():
        return (b for clips in reader.buffers(0) for b in Frames(clips).batches(network, size, rng))

    inputs, targets = map(torch.cat, zip(*((b.inputs, b.targets) for b in streamed()), strict=True))

    def held():
        parts = shuffled_rows(len(inputs), size, rng)
        return (Batch(rows_of(inputs, at), targets=rows_of(targets, at)) for at in parts)

    sources = {"store": streamed, "memory": held}
    speeds = dict.fromkeys(sources, 0.0)
    for name, batches in [*sources.items()] * 3:
        began, epoch = time.process_time(), (len(inputs) // size, batches())
        fit(module, [epoch].__getitem__, Loss(), lambda _: {}, FitSettings(epochs=1))
        speeds[name] = max(speeds[name], len(inputs) / (time.process_time() - began))
    rates = ", ".join(f"{name} {speed:,.0f}" for name, speed in speeds.items())
    print(f"frames a CPU second: {rates}: {speeds['store'] / speeds['memory']:.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["paper", "memory", "store", "processes"])
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--oracle", default="paper-oracle")
    parser.add_argument("--format", default="flac", choices=["flac", "wav"])
    parser.add_argument("--dev", type=Path, help="for `processes`: the set to measure accuracy on")
    parser.add_argument("--scale", type=float, default=1, help="of each pool's size")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_clips(given.manifest, folder, given.format)
        if given.what == "paper":
            distill(label(given.oracle, folder, given.scale * 3_000_000 / 360_000))
        elif given.what == "memory":
            for hours in (1, 8, 80):
                distill(store := label(given.oracle, folder, given.scale * hours), "--epochs", 1)
                shutil.rmtree(store)
        elif given.what == "store":
            compare_with_memory(label(given.oracle, folder, given.scale * 3))
        else:
            store = label(given.oracle, folder, given.scale * 0.5)
            dev = ("--dev", given.dev) if given.dev else ()
            for program in (ASR_ORACLE, TWO_PROCESSES):
                for seed in range(3):
                    distill(store, "--epochs", 3, "--seed", seed, *dev, program=program)


if __name__ == "__main__":
    main()
