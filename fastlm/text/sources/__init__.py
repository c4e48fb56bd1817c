"""Reads files, folders, streams and Python iterables as blocks of text or tokens."""
