"""The oracles' targets for the pools, and for the transcribed speech if there is any."""

from dataclasses import replace

import numpy as np

from asr_oracle.errors import AsrOracleError
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.training.align.labels import cue_odds_of
from asr_oracle.training.blank import blank_model
from asr_oracle.training.job import Job
from asr_oracle.training.label.experts import Expert, blank_student
from asr_oracle.training.label.labeller import Labeller
from asr_oracle.training.label.writing import label_pools
from asr_oracle.training.oracles.models import with_shared_units


def label(job: Job) -> None:
    config, init = job.config, job.config.init
    lexicon = replace(config.vocabulary or job.lexicon, tying=job.lexicon.tying)
    if job.experts and config.network.kind == "network":
        oracles = with_shared_units([each.oracle for each in job.experts], lexicon)
        experts = [replace(e, oracle=own) for e, own in zip(job.experts, oracles, strict=True)]
        student = blank_student(oracles, lexicon, job.step if job.clips else config.network.step)
        odds = None
        if config.cued:
            labels, cues = (
                np.concatenate([getattr(c, x) for c in job.clips]) for x in ("labels", "cues")
            )
            odds = cue_odds_of(labels, cues, len(lexicon.units))
        labeller = Labeller(student, job.lexicon, config.targets, config.cued, odds)
        if job.clips:
            experts.append(Expert(oracles[0], job.clips + job.other + job.stand_ins))
        folder, settings = config.labels or job.folder / "labels", config.augmentation
        job.store = label_pools(experts, folder, settings.copies, labeller, settings.epoch_frames)
        job.store.report_skipped(job.problems)
        if not (job.clips or config.alignment.speech):  # for frame accuracy
            known = [c for c in job.dev if job.lexicon.words.keys() >= set(c.words or ())]
            aligned = dict(zip(known, labeller.label(oracles[0], known), strict=True))
            job.dev = [replace(aligned.get(c) or c, targets=None, units=None) for c in job.dev]
    if job.store:
        job.model = job.store.student
    else:
        job.model = blank_model(lexicon, job.step, int(bool(config.cued)))
    if init and job.store and init.network.cues != job.model.network.cues:
        raise AsrOracleError(
            "the oracle's outputs are not those of the --init model, as only one has a number "
            "cue; use models that were trained alike"
        )
    # Dev may have no other speech, and tuning on that would undo a model's rejection of it.
    is_tuned = bool(init) or job.model.decoder != DecoderSettings()
    is_near = job.clips if init else job.store and not job.store.copies and not config.dev
    job.inherits_tuning = is_tuned and bool(lexicon.fillers or is_near)
