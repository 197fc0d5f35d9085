"""Playing an agent, and the reports, comparisons and transcripts that result."""
