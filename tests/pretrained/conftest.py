"""Tiny recognizers with random weights, saved as those on Hugging Face are."""

import json

import pytest

SPECIAL = ["endoftext", "startoftranscript", "en", "de", "transcribe", "nospeech", "notimestamps"]


@pytest.fixture(scope="session")
def tiny_whisper(tmp_path_factory):
    torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
    from tokenizers.pre_tokenizers import ByteLevel

    folder, special = tmp_path_factory.mktemp("whisper") / "tiny.en", [f"<|{x}|>" for x in SPECIAL]
    vocabulary = {token: at for at, token in enumerate([*sorted(ByteLevel.alphabet()), *special])}
    tokenizer = transformers.WhisperTokenizer(vocabulary, [], extra_special_tokens=special[1:])
    torch.manual_seed(0)
    config = transformers.WhisperConfig(
        vocab_size=len(vocabulary),
        d_model=24,
        **{f"{half}_layers": 2 for half in ("encoder", "decoder")},
        **{f"{half}_attention_heads": 2 for half in ("encoder", "decoder")},
        **{f"{half}_ffn_dim": 32 for half in ("encoder", "decoder")},
        **dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id"], 256),
        decoder_start_token_id=257,
        init_std=0.3,
    )
    model = transformers.WhisperForConditionalGeneration(config)
    model.generation_config = transformers.GenerationConfig(
        lang_to_id={"<|en|>": 258, "<|de|>": 259}, is_multilingual=True
    )
    for part in (model, tokenizer, transformers.WhisperFeatureExtractor()):
        part.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_ctc(tmp_path_factory):
    torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
    folder, letters = tmp_path_factory.mktemp("ctc"), ["<pad>", "<unk>", "|", "A", "B"]
    (folder / "vocab.json").write_text(json.dumps({x: at for at, x in enumerate(letters)}))
    torch.manual_seed(0)
    config = transformers.Wav2Vec2Config(
        vocab_size=len(letters),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        conv_dim=[8, 8],
        conv_stride=[40, 20],
        conv_kernel=[40, 20],
        initializer_range=0.5,
    )
    tokenizer = transformers.Wav2Vec2CTCTokenizer(folder / "vocab.json")
    model, extractor = transformers.Wav2Vec2ForCTC(config), transformers.Wav2Vec2FeatureExtractor()
    for part in (model, tokenizer, extractor):
        part.save_pretrained(folder)
    return folder
