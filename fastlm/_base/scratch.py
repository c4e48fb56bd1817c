"""The former home of `Column`."""

from fastlm._base.spill import Column as Column
