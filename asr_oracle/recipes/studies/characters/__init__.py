"""The second paper's experiment on rendered characters, and the questions that it leaves."""
