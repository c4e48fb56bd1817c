"""The kernels of topic models."""
