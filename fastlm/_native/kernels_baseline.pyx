"""The training kernels, built with the baseline flags of setup.py."""

include "kernels.pxi"
