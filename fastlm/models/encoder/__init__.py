"""The text encoder: vectors of sentences and documents, by contrastive training."""
