"""The training kernels, built with the avx2 flags of setup.py."""

include "kernels.pxi"
