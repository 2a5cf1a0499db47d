"""Experiments: each is a corpus reader and a TOML file, and one engine runs them all."""
