"""Training an NLU model from the corpus and from generated sentences."""
