"""Cuts text into tokens."""
