"""The default world, and all that is particular to it: ConvLab's data, acts, goals and scores."""
