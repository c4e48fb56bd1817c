"""Training, phrases and prediction on a Dask cluster. Needs the `dask` extra."""

from fastlm.distributed.prediction import predict, predict_top
from fastlm.distributed.training import fit, resume, update

__all__ = ["fit", "predict", "predict_top", "resume", "update"]
