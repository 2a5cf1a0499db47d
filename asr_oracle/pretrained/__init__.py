"""Pretrained recognizers from Hugging Face, as oracles and as rivals: Whisper and CTC models."""
