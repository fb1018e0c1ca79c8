"""Whether a response supports or opposes its quote (Liu et al., a deep memory network)."""
