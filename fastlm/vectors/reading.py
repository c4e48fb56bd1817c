"""Tells fastText's files from others."""

from fastlm.formats.fasttext import is_fasttext_file as is_fasttext_file
