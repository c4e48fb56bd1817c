"""The classifier's kernels: from texts to bags of features, and from those to labels."""
