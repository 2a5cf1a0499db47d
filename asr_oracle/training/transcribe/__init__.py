"""Transcribe: a pretrained recognizer gives a pool its model-labelled transcripts."""
