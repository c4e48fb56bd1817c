"""The former home of `SpillArray`."""

from fastlm._base.spill import SpillArray

Spool = SpillArray
