"""Phrase detection: joins collocations such as new_york into one token."""
