"""Files: atomic writing, decoding, the container of saved models, and tables."""
