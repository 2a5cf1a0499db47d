"""Speech from a small formant synthesizer, so that the method can be seen with no data."""
