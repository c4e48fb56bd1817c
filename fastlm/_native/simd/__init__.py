"""Arithmetic that is written once for all instruction sets, and random bits."""
