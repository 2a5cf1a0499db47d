import json
import subprocess
import sys
from itertools import product
from string import ascii_lowercase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr_oracle.cli import main
from asr_oracle.corpus import read_clip
from asr_oracle.errors import AsrOracleError, AsrOracleWarning
from asr_oracle.recipes.corpus import SPLITS
from asr_oracle.recipes.open_digits.corpus import read_open_corpora
from asr_oracle.recipes.open_digits.publishers import ENGLISH
from asr_oracle.recipes.tidigits import corpus as tidigits
from asr_oracle.recipes.tidigits.corpus import read_tidigits

TAILS = [
    "train/man/ae/z1oa",
    "train/man/ae/33b",
    "train/woman/ac/z1oa",
    "train/woman/ag/9a",
    "train/girl/bb/7a",
    "test/man/ah/z1oa",
    "test/boy/cc/25b",
]
RELEASES = {
    "cd": lambda tail: f"CD4_1_1/tidigits/{tail}.wav".upper(),
    "shorten": lambda tail: f"tidigits_comp/data/adults/{tail}.wav",
    "flac": lambda tail: f"tidigits_flac/data/adults/{tail}.flac",
}


def lay_out(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def listing(corpus):
    return {
        split: sorted((each.id, each.speaker, each.words) for each in corpus.pooled(split))
        for split in SPLITS
    }


def speakers(corpus, split):
    return {each.speaker for each in corpus.pooled(split)}


@pytest.mark.parametrize("release", RELEASES)
def test_every_release_gives_the_same_transcripts_and_split(tmp_path, release):
    clutter = ["doc/readme.txt", "train/man/ae/._33b.wav", "train/man/ae/33b.txt"]
    corpus = read_tidigits(lay_out(tmp_path, [*map(RELEASES[release], TAILS), *clutter]))
    assert listing(corpus)["test"] == [
        ("ah_z1oa", "ah", ("zero", "one", "oh")),
        ("cc_25b", "cc", ("two", "five")),
    ]
    assert list(corpus.test) == ["adults", "children"]
    assert len(corpus.pooled("train")) + len(corpus.pooled("dev")) == 5
    assert speakers(corpus, "dev") == {"ag"}  # a published split must never change


@pytest.mark.parametrize("children", [0, 101])
def test_the_papers_split_of_the_whole_corpus_has_the_papers_sizes(tmp_path, monkeypatch, children):
    codes = map("".join, product(ascii_lowercase, repeat=2))
    names = ["".join(digits) + "a.wav" for digits in product("123456789", repeat=2)][:77]
    groups = ["train/man"] * 112 + ["test/woman"] * 113 + ["train/girl"] * children
    paths = [
        tmp_path / group / code / name
        for group, code in zip(groups, codes, strict=False)
        for name in names
    ]
    monkeypatch.setattr(tidigits, "_files_under", lambda folder: paths[2:])  # 17,323 of adults
    corpus = read_tidigits(tmp_path, "paper")
    assert (len(corpus.pooled("train")), len(corpus.pooled("test"))) == (15_322, 1_000)
    assert 900 < len(corpus.pooled("dev")) < 1_100
    assert list(corpus.test) == ["adults"]
    assert speakers(corpus, "test") != speakers(
        read_tidigits(tmp_path, "paper", split_seed=1), "test"
    )


@given(st.lists(st.integers(1, 9), min_size=3, max_size=12), st.integers(0, 9))
def test_the_papers_split_of_any_small_copy_keeps_speakers_apart(counts, seed):
    paths = [
        f"/train/man/s{at}/{take + 1}a.wav" for at, n in enumerate(counts) for take in range(n)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tidigits, "_files_under", lambda folder: map(tidigits.Path, paths))
        corpus = read_tidigits(tidigits.Path("copy"), "paper", split_seed=seed)
    assert all(corpus.pooled(split) for split in SPLITS)
    assert sum(len(speakers(corpus, split)) for split in SPLITS) == len(counts)
    assert sum(len(corpus.pooled(split)) for split in SPLITS) == len(paths)


def test_linked_discs_are_followed_and_a_second_copy_is_used_once(tmp_path):
    lay_out(tmp_path / "disc", map(RELEASES["cd"], TAILS))
    folder = lay_out(tmp_path / "all", map(RELEASES["flac"], TAILS[:2]))
    (folder / "disc").symlink_to(tmp_path / "disc")
    (folder / "loop").symlink_to(folder)
    with pytest.warns(AsrOracleWarning, match="2 recordings are there twice"):
        assert listing(read_tidigits(folder)) == listing(read_tidigits(tmp_path / "disc"))


def test_two_speakers_with_one_code_stay_two(tmp_path):
    corpus = read_tidigits(lay_out(tmp_path, map(RELEASES["flac"], [*TAILS, "test/boy/ae/33b"])))
    assert speakers(corpus, "test") == {"ah", "cc", "test-boy-ae"}


@pytest.mark.parametrize(
    ("corpus", "names", "status", "message"),
    [
        ("tidigits", ["music/song.wav"], 1, "not TIDIGITS"),
        ("tidigits", map(RELEASES["cd"], TAILS[:5]), 1, "no speaker is left for the test set"),
        ("tidigits", [], 1, "no such folder"),
        ("open-digits", ["music/song.wav"], 1, "the an4 corpus is not in it"),
        ("tidgits", [], 2, 'the nearest is "tidigits"'),
    ],
)
def test_prepare_refuses_a_wrong_folder_in_one_line(
    tmp_path, capsys, corpus, names, status, message
):
    folder = lay_out(tmp_path / "corpus", names)
    assert main(["prepare", corpus, str(folder), "--out", str(tmp_path / "out")]) == status
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


def test_prepare_reads_the_open_corpora_as_their_publishers_lay_them_out(tmp_path):
    folder = lay_out(
        tmp_path / "downloads",
        [
            "an4/wav/an4_clstk/fash/cen7-fash-b.sph",
            "an4/wav/an4_clstk/fash/an251-fash-b.sph",
            "an4/etc/an4_train.transcription",
            "fsdd/recordings/7_theo_3.wav",
            "fsdd/recordings/1_yweweler_3.wav",
            "speech_commands/eight/004ae714_nohash_0.wav",
            "speech_commands/bed/004ae714_nohash_0.wav",
            "speechocean762/WAVE/SPEAKER0003/000030040.WAV",
            "speechocean762/test/text",
        ],
    )
    (folder / "an4/etc/an4_train.transcription").write_text(
        "<s> YES </s> (an251-fash-b)\n<s> TWO OH </s> (cen7-fash-b)\n"
    )
    (folder / "speechocean762/test/text").write_text("000030040\tTWO SIX\n000030041\tA BEAR\n")
    assert main(["prepare", "open-digits", str(folder), "--out", str(tmp_path)]) == 0

    def rows(split):
        lines = (tmp_path / f"{split}.jsonl").read_text().splitlines()
        return [(row["speaker"], row["text"]) for row in map(json.loads, lines)]

    assert rows("train") == [("an4-fash", "two oh"), ("commands-004ae714", "eight")]
    assert rows("dev") == [("fsdd-yweweler", "one")]
    assert rows("test") == [("fsdd-theo", "seven"), ("ocean-0003", "two six")]


@given(
    st.lists(st.lists(st.sampled_from(["oh", "two", "six", "yes"]), min_size=1), max_size=4),
    st.sampled_from([" ", "\t", "  "]),
    st.sampled_from(["\n", "\r\n", " \n\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_publishers_listing_gives_its_digit_strings_however_it_was_saved(
    tmp_path_factory, said, gap, end, encoding
):
    folder = tmp_path_factory.getbasetemp() / "listings"
    audio = [folder / "SPEAKER1" / f"u{at}.wav" for at in range(len(said))]
    lines = {
        "etc/an4_train.transcription": "<s>{gap}{text}{gap}</s>{gap}(u{at}){end}",
        "train/text": "u{at}{gap}{text}{end}",
    }
    lay_out(folder, lines)
    for name, line in lines.items():
        texts = (gap.join(words).upper() for words in said)
        rows = (line.format(at=at, text=text, gap=gap, end=end) for at, text in enumerate(texts))
        (folder / name).write_bytes("".join(rows).encode(encoding))
    expected = [tuple(words) for words in said if "yes" not in words]
    for publisher in (ENGLISH[0], ENGLISH[3]):
        assert [words for _, _, words in publisher.recordings(folder, audio)] == expected


def test_a_speaker_in_two_splits_is_refused(tmp_path):
    for name, split in product(("an4", "fsdd", "commands", "ocean"), SPLITS):
        row = {"audio_filepath": f"{split}.wav", "text": "one", "speaker": "ann"}
        (tmp_path / f"{name}-digits-{split}.jsonl").write_text(json.dumps(row))
    with pytest.raises(AsrOracleError, match="speaker ann is in both train and dev"):
        read_open_corpora(tmp_path)


def test_the_downloads_and_the_manifests_give_the_same_sets(shared):
    from_manifests = listing(read_open_corpora(shared / "speech"))
    assert listing(read_open_corpora(shared / "speech" / "corpora")) == from_manifests
    assert sum(len(words) for _, _, words in from_manifests["test"]) == 200 + 150 + 223 + 174


def test_the_three_stand_in_releases_give_the_same_speech(shared, tmp_path):
    # A copy of the tool beside shorter manifests, as it is slow.
    tool = tmp_path / "tools" / "standin.py"
    lay_out(tmp_path, ["tools/standin.py", "speech/sets/.empty"])
    tool.write_bytes((shared / "tools" / "tidigits_standin.py").read_bytes())
    (tmp_path / "speech" / "corpora").symlink_to(shared / "speech" / "corpora")
    for manifest in (shared / "speech" / "sets").glob("*-digits-*.jsonl"):
        (tmp_path / "speech" / "sets" / manifest.name).write_text(
            manifest.read_text().split("\n")[0]
        )
    corpora = []
    for release in RELEASES:
        subprocess.run([sys.executable, tool, release, tmp_path / release], check=True)
        corpora.append(read_tidigits(tmp_path / release))
    assert [" ".join(each.words) for each in corpora[0].pooled("test")] == [
        "one two four one",
        "two six four eight",
    ]
    for other in corpora[1:]:
        assert listing(other) == listing(corpora[0])
        for ours, theirs in zip(corpora[0].pooled("dev"), other.pooled("dev"), strict=True):
            # The tool's resampler dithers, so two layouts differ in the last bits.
            assert read_clip(ours, 8000) == pytest.approx(read_clip(theirs, 8000), abs=2e-4)
