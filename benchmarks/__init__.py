"""Speed beside stock ConvLab: `python -m benchmarks`."""
