"""Many runs at once: sweeps, and the protocol behind the published experiments."""
