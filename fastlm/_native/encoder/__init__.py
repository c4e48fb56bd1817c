"""The text encoder: vectors of bags of rows, and their contrastive training."""
