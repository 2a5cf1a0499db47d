"""The first paper's experiment, which every speech recipe shares: its data, steps and tables."""
