"""The check of words that the command line imports."""

from fastlm.formats.arpa import check_words

refuse_spaces = check_words
