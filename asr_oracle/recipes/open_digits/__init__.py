"""The digits of four open corpora."""
