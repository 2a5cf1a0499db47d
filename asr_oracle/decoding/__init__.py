"""Decoding graphs, expectations and endpointing, around the Viterbi search in C. Internal."""
