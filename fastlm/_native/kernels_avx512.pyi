from fastlm._native.kernels_baseline import *  # noqa: F403
