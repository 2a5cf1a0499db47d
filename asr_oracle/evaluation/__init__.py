"""Measuring recognizers: which is better, where it fails, and whether the difference is real.

`api` reads `transcripts` or runs `recognizers`, and the `scorer` compares each hypothesis with its
reference under a `metric`. Its `results` become `reports`.
"""
