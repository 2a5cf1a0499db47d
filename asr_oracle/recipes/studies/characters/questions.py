"""The open questions on characters. Each function is a recipe."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from asr_oracle.errors import UsageError
from asr_oracle.files.arrays import digest
from asr_oracle.recipes.engine.run import Run
from asr_oracle.recipes.studies.characters.data import Domain, array_step, mix
from asr_oracle.recipes.studies.characters.networks import TrainingSet, relabelled
from asr_oracle.recipes.studies.characters.rendering import Characters
from asr_oracle.recipes.studies.characters.scores import MIXED
from asr_oracle.recipes.studies.characters.study import Study

_CLUSTERED_ROWS = 10_000
_CLUSTERINGS = ("gaussians", "k-means", "random")  # the last is the control


def no_decoding(run: Run) -> None:
    """Does the first paper's gain hold where the top output is the answer?"""
    count, study = run.config["labelled"], Study(run, 3)
    if count > run.config["data"]["train"]:
        raise UsageError(f"labelled is {count}, which is more than data.train; lower it")
    for data in map(study.noisy, study.repeats()):
        labelled, dev = TrainingSet(data.train[:count]), data.validation
        oracle = study.tuned("oracle", "oracle", labelled, dev)
        otn = study.tuned("otn", "otn", relabelled([oracle], [data.train]), dev)
        baseline = study.tuned("baseline", "baseline", labelled, dev)
        study.test({"oracle": oracle, "otn": otn, "baseline": baseline}, {"characters": data})
    pairs = [("otn", "baseline"), ("oracle", "baseline"), ("oracle", "otn")]
    study.finish("Oracle learning where nothing is decoded", [(*ab, "characters") for ab in pairs])


def noise_levels(run: Run) -> None:
    """With more levels of noise, where does bestnets stop keeping its experts' accuracy?"""
    levels = {f"noise-{sigma:g}": sigma for sigma in sorted(run.config["data"]["noise"])}
    if len(levels) < 2:
        raise UsageError("data.noise needs at least two different levels, such as 0,0.3,0.6")
    for clean in (study := Study(run, len(levels) + 2)).repeats():
        domains = {name: clean.with_noise(sigma, study.seed) for name, sigma in levels.items()}
        (networks, taught), every = study.experts(domains), mix(list(domains.values()))
        for name, data in {"mixed": TrainingSet(every.train), "bestnets": taught}.items():
            networks[name] = study.tuned(name, "students", data, every.validation)
        study.test(networks, domains)
    pairs = [("bestnets", "mixed", test) for test in (MIXED, *levels)]
    pairs += [(f"{level}-expert", "bestnets", level) for level in levels]
    study.finish(f"Bestnets with {len(levels)} levels of noise", pairs)


def found_domains(run: Run) -> None:
    """Can the domains be found, where nobody says which characters are noisy?"""
    if run.config["clusters"] > run.config["data"]["train"]:
        raise UsageError("there are more clusters than characters; raise data.train")
    networks = 2 + len(_CLUSTERINGS) * run.config["clusters"] + 2 + len(_CLUSTERINGS)
    study, agreement = Study(run, networks), defaultdict(list)
    for clean in study.repeats():
        given = {"clean": clean, "noisy": study.noisy(clean)}
        both, splits = mix(list(given.values())), {"bestnets": given}
        for name in _CLUSTERINGS:
            find = partial(_clusters, name, both, run.config["clusters"], study.seed)
            origin = [name, digest(both.train.pixels), run.config["clusters"], study.seed]
            found, splits[name] = array_step(run, study.step(f"{name}-clusters"), find, origin), {}
            index = adjusted_rand_score(np.repeat([0, 1], len(clean.train)), found["train"])
            agreement[f"adjusted_rand_index_of_{name}"].append(index)
            for cluster in np.unique(found["train"]):
                # A cluster so rare that validation lacks it is validated on all the characters.
                dev = both.validation[found["validation"] == cluster] or both.validation
                own = both.train[found["train"] == cluster]
                splits[name][f"{name}-{cluster}"] = Domain(own, dev, both.test)
        sets = {"mixed": TrainingSet(both.train)}
        sets |= {name: study.experts(domains)[1] for name, domains in splits.items()}
        for name, data in sets.items():
            study.test({name: study.tuned(name, "students", data, both.validation)}, given)
    pairs = [(name, "mixed", MIXED) for name in ("bestnets", *_CLUSTERINGS)]
    pairs += [(name, "bestnets", MIXED) for name in _CLUSTERINGS]
    title = "Bestnets with found domains, beside bestnets with the given ones"
    study.finish(title, pairs, **agreement)


def _clusters(kind: str, both: Domain, count: int, seed: int) -> dict[str, np.ndarray]:
    """Each character's cluster, from its pixels alone."""
    pixels = {"train": both.train.pixels / 255, "validation": both.validation.pixels / 255}
    draw = np.random.default_rng
    if kind == "random":
        return {part: draw(seed).integers(count, size=len(own)) for part, own in pixels.items()}
    finder = KMeans if kind == "k-means" else partial(GaussianMixture, reg_covar=1e-3, tol=0.01)
    rows = draw(seed).permutation(len(both.train))[:_CLUSTERED_ROWS]
    fitted = finder(count, random_state=seed).fit(pixels["train"][rows])
    return {part: fitted.predict(own) for part, own in pixels.items()}


def clean_gap(run: Run) -> None:
    """Why does bestnets trail the clean expert? Each variant of it tries one explanation."""
    remedies, study = run.config["remedies"], Study(run, 11)
    for clean in study.repeats():
        domains = {"clean": clean, "noisy": study.noisy(clean)}
        (networks, taught), dev = study.experts(domains), mix(list(domains.values())).validation
        networks["bestnets"] = study.tuned("bestnets", "students", taught, dev)
        trial, (size,) = networks["bestnets"].trial, networks["bestnets"].trial.hidden
        weights = np.repeat(np.array([remedies["clean_weight"], 1], np.float32), len(clean.train))
        weighted, share = replace(taught, weights=weights), remedies["true_label_weight"]
        variants = {
            "temperature": (replace(trial, temperature=remedies["temperature"]), taught),
            "true-labels": (replace(trial, true_label_weight=share), taught),
            "clean-weighted": (trial, weighted),
            "twice-as-wide": (replace(trial, hidden=(2 * size,)), taught),
            "two-layers": (replace(trial, hidden=(size, size)), taught),
            "wide-deep-weighted": (replace(trial, hidden=(2 * size, 2 * size)), weighted),
        }
        for name, variant in variants.items():
            networks[name] = study.trained(name, *variant, dev)

        # Two controls, which nobody could deploy. The first has as many updates and no noisy data.
        name, longer = "clean-only", replace(trial, epochs=2 * trial.epochs)
        alone = relabelled([networks["clean-expert"]], [clean.train])
        networks[name] = study.trained(name, longer, alone, clean.validation)
        study.test(networks, domains)
        name = "told-the-domain"
        told = {"clean": _flagged(clean, 0), "noisy": _flagged(domains["noisy"], 255)}
        both = mix(list(told.values()))
        flagged = replace(taught, characters=both.train)
        study.test({name: study.trained(name, trial, flagged, both.validation)}, told)
    others = ("clean-only", "told-the-domain", *variants)
    pairs = [(name, "bestnets", "clean") for name in ("clean-expert", *others)]
    pairs += [(name, "bestnets", "noisy") for name in others[1:]]
    study.finish("The clean expert's lead over bestnets, and what each change wins back", pairs)


def _flagged(domain: Domain, ink: int) -> Domain:
    """With one more pixel, which tells the domain."""
    wider = partial(np.pad, pad_width=[(0, 0), (0, 1)], constant_values=ink)
    return Domain(*(Characters(wider(part.pixels), part.labels) for part in domain))
