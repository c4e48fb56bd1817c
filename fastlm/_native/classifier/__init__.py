"""The classifier's kernels: from texts to bags of rows, and from those to labels."""
