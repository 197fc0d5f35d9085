"""The `convlab` engine: ConvLab's own user, tracker, vectoriser and evaluator."""
