"""Who labels what, and the words and units that follow from that."""

from pathlib import Path

from asr_oracle.errors import AsrOracleError
from asr_oracle.grammar.pronunciations.lexicon_file import read_lexicon
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.training import processes
from asr_oracle.training.config import OWN
from asr_oracle.training.job import Job
from asr_oracle.training.label.experts import Expert
from asr_oracle.training.label.store import open_store, verify_shard
from asr_oracle.training.oracles.models import as_oracle, with_shared_units
from asr_oracle.training.oracles.targets import check_units, lexicon_of


def find_oracles(job: Job) -> None:
    config, init = job.config, job.config.init
    if config.oracle is not None:
        oracle, pools = as_oracle(config.oracle), config.pool or {OWN: ()}
        job.experts = [Expert(oracle, pool, source) for source, pool in pools.items()]
    job.experts += [Expert(as_oracle(own), pool) for own, pool in config.experts]
    if isinstance(config.lexicon, Lexicon):
        job.lexicon = config.lexicon
    elif job.experts and not config.train:
        oracles = with_shared_units([each.oracle for each in job.experts], init and init.lexicon)
        job.lexicon = init.lexicon if init else lexicon_of(oracles[0])
        check_units(oracles[0], job.lexicon.units)
        if isinstance(config.lexicon, Path):
            spelled, writes, _ = read_lexicon(config.lexicon)
            job.lexicon = lexicon_of(oracles[0], spelled).with_writes(writes)
    elif config.labels:
        job.store = store = open_store(config.labels)
        job.lexicon = store.student.lexicon
        for shard in processes.share_of(store.shards):
            verify_shard(store.folder / shard.name)
        if init and init.lexicon.units != job.lexicon.units:
            raise AsrOracleError(
                f"{store.folder}: its units are not those of the --init model; label the pool "
                "with that model, or give distill the oracle and the pool"
            )
    elif init:
        job.lexicon = init.lexicon
