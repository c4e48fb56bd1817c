"""Word2Vec and GloVe on a Dask cluster. Needs the `dask` extra."""

from fastlm.distributed.training import fit, resume

__all__ = ["fit", "resume"]
