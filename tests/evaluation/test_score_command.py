import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import asr_oracle
from asr_oracle.cli import main

REFERENCE = "ann_1 four oh two\nann_2 seven\nbob_1\nbob_2 one one\n"
KEYS = ("utterances", "reference_words", "substitutions", "deletions", "insertions")


@pytest.fixture
def score(tmp_path, capsys, monkeypatch):
    """Write the files, score the others against the first, and give status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(files, *options, as_json=True):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        status = main(["score", *files, *options, *["--format", "json"] * as_json])
        out, err = capsys.readouterr()
        return status, [json.loads(line) for line in out.splitlines()] if as_json else out, err

    return run


def counts(record):
    return [record[key] for key in KEYS]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hyp", "bob_2\nann_1 FOUR zero two.\n\nann_2\tseven\nbob_1 six\n"),
        ("hyp.trn", ";; note\nfour zero two (ann_1)\nseven (ANN_2)\nsix (bob_1)\n (bob_2)\n"),
        ("hyp.txt", "<s> four zero two </s> (ann_1 -902)\n7 (ann_2 0)\n6 (bob_1 1)\n(bob_2 -3)"),
        ("hyp", "ann_1.wav 4 z 2\nann_2.WAV 7\nbob_1.mp3 6\nbob_2.flac\n"),
        ("hyp.csv", "Run 3\nID;Text\nann_1;4 z 2\nann_2;7\nbob_1;6\nbob_2;\n"),
        ("hyp.tsv", "ann_1\t4 z 2\nann_2\t7\nbob_1\t6\nbob_2\t\n"),
        ("hyp.txt", "id\thypothesis\nann_1\t4 z 2\nann_2\t7\nbob_1\t6\nbob_2\t\n"),
    ],
)
def test_every_format_gives_the_same_counts(score, name, text):
    status, [record], err = score({"text": REFERENCE, name: text})
    assert (status, err, counts(record)) == (0, "", [4, 6, 1, 2, 1])
    assert record["word_accuracy"] == pytest.approx(100 / 3)
    assert record["sentence_accuracy"] == 25
    assert counts(score({"text": REFERENCE, name: text}, "--merge-oh-zero")[1][0])[2] == 0


def test_missing_unknown_and_repeated_ids_are_each_named(score):
    hypothesis = "ann_1 four oh two\nann_1 nine\nbob_1\ncy_1 five\n"
    status, [record], err = score({"ref": REFERENCE + "bob_1 nine\n", "hyp": hypothesis})
    assert (status, counts(record)) == (1, [4, 6, 0, 3, 0])
    assert record["missing_ids"] == ["ann_2", "bob_2"]
    assert record["unknown_ids"] == ["cy_1"]
    assert record["repeated_ids"] == ["bob_1", "ann_1"]
    assert [line.removeprefix("asr-oracle: error: ") for line in err.splitlines()] == [
        "ref: 1 id is repeated, and only the first is scored: bob_1",
        "hyp: 2 ids are missing, and scored as empty: ann_2 bob_2",
        "hyp: 1 id is not in ref, and not scored: cy_1",
        "hyp: 1 id is repeated, and only the first is scored: ann_1",
    ]


@pytest.mark.parametrize(
    "hypothesis",
    [
        "x-a 1\ny-a 3\n",
        "sets/../x/a.wav\t1\ny/a.wav\t3\n",
        '{"audio": "y/a.wav", "id": "7", "text": "three"}\n{"audio": "x/a.wav", "text": "one"}',
        '{"path": "x/a.wav", "text": 1, "pred_text": 1}\n{"id": "y-a", "text": 2, "pred_text": 3}',
    ],
)
def test_a_manifest_without_ids_is_paired_by_its_audio(score, hypothesis):
    files = {"sets/m.csv": "path,text\n../x/a.wav,1\n../y/a.wav,2\n", "hyp": hypothesis}
    status, [record], _ = score(files)
    assert (status, counts(record)) == (0, [2, 2, 1, 0, 0])


def test_ids_pair_up_however_their_accents_are_stored(score):
    status, [record], _ = score({"ref": "jos\u00e9_1 one two", "hyp": "jose\u0301_1 one"})
    assert (status, counts(record)) == (0, [1, 2, 0, 1, 0])


def test_a_kaldi_folder_gives_its_speakers(score, tmp_path, capsys):
    (tmp_path / "utt2spk").write_text("ann_1 ann\nann_2 ann\nbob_1 bob\nbob_2 bob\n")
    _, [record], _ = score({"text": REFERENCE, "hyp": REFERENCE.replace("one one", "one")})
    accuracies = {name: each["word_accuracy"] for name, each in record["by_speaker"].items()}
    assert accuracies == {"ann": 100, "bob": 50}
    assert record["confusions"] == [{"reference": "one", "hypothesis": None, "count": 1}]
    assert main(["score", ".", "hyp", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["by_speaker"] == record["by_speaker"]


def test_two_recognizers_are_compared_speaker_by_speaker(score):
    def trn(words):
        return "".join(f"{words} (s{who}_{take})\n" for who in range(8) for take in range(3))

    files = {"ref.trn": trn("1 2"), "good.trn": trn("1 2"), "poor.trn": trn("1")}
    [comparison] = score(files)[1][0]["comparisons"]
    assert (comparison["a"], comparison["b"]) == ("good.trn", "poor.trn")
    assert (comparison["difference"], comparison["p_value"]) == (50, 2 / 2**8)
    lines = [" ".join(line.split()) for line in score(files, as_json=False)[1].splitlines()]
    assert "ref good poor good +50.00 [+50.0, +50.0] 0.008 speaker" in lines


def test_a_speakers_name_cannot_steer_the_terminal(score):
    reference = '{"id": "a", "text": "1", "speaker": "x\\u001b[2J\\ny"}'
    assert "x\\x1b[2J\\ny" in score({"ref": reference, "hyp": "a 1"}, as_json=False)[1]


def test_one_bad_file_does_not_stop_the_others(score):
    status, records, err = score({"ref": REFERENCE, "hyp": REFERENCE}, "gone")
    assert (status, [record["model"] for record in records]) == (1, ["hyp"])
    assert "gone: cannot read" in err


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("ref", "\n", "ref: holds no transcripts"),
        ("ref.csv", "id,path\na,a.wav\n", "ref.csv: has no transcripts"),
        ("ref", "a 1 0.18 0.82 one 0.99\n", "ref: CTM and STM files are not scored"),
        ("ref.wav", "RIFF", "ref.wav: is a recording"),
        ("ref.xlsx", "PK", "ref.xlsx: .xlsx files are not read"),
        ("ref.trn", "one two\n", "ref.trn line 1: a trn line must end with its id"),
        ("ref.trn", "{ oh / zero } (a)\n", "ref.trn line 1: alternatives"),
    ],
)
def test_an_unusable_reference_is_refused(score, name, text, message):
    status, records, err = score({name: text, "hyp": "a 1\n"})
    assert (status, records) == (1, [])
    assert message in err


PIECES = [*"\n\n\t  (){}/;,\"'-_", "a", "b", "0", "oh", "id", "text", "a.wav", '{"id": "a"', "\0"]
files = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@given(files, files, st.sampled_from(["", ".trn", ".csv", ".jsonl"]))
def test_any_two_files_give_a_score_or_an_error(tmp_path_factory, reference, hypothesis, suffix):
    paths = [tmp_path_factory.getbasetemp() / f"{name}{suffix}" for name in ("ref", "hyp")]
    for path, text in zip(paths, (reference, hypothesis), strict=True):
        path.write_text(text)
    assert main(["score", *map(str, paths)]) in (0, 1)


@pytest.mark.parametrize("options", [(), ("--numbers",), ("--normalize", "english")])
def test_signs_points_and_currency_count(score, options):
    reference = "u1 give 1.5 units\nu2 it is -5 outside\nu3 pay $4.50\n"
    files = {"ref": reference, "hyp": "u1 give 15 units\nu2 it is 5 outside\nu3 pay $450\n"}
    assert score(files, *options)[1][0]["sentence_accuracy"] == 0


def test_english_is_normalized_on_request(score):
    files = {
        "ref": "u okay mister smith turn on the t v",
        "hyp": "u OK, Mr. Smith, turn on the TV.",
    }
    assert score(files)[1][0]["wer"] == 50
    assert score(files, "--normalize", "english")[1][0]["wer"] == 0
    assert asr_oracle.score("ref", "hyp", normalize="english").measurements[0].wer == 0
    with pytest.raises(asr_oracle.UsageError, match="normalizer"):
        asr_oracle.score("ref", "hyp", normalize="german")


def test_a_round_amount_is_no_spreadsheets_damage_in_kaldi_text(score):
    status, [record], _ = score({"ref": "a $4.00\nb 2.0", "hyp": "a four dollars\nb 20"})
    assert (status, record["sentence_accuracy"]) == (0, 50)
    assert "saved as a number" in score({"ref.csv": "id,text\nb,2.0", "hyp": "b 2"})[2]
