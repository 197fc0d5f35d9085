"""ConvLab's goals, user and evaluator as compiled rules, and the tables that they look up."""
