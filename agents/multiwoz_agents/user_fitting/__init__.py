"""Fitting the user of `MultiWOZ-v1` to a corpus, and checking it and the judge against people."""
