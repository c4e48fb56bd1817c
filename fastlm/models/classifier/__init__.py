"""A text classifier, which also runs fastText's models."""
