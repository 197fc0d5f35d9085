"""The published experiments: their rows, and the tables and figures of their results."""
