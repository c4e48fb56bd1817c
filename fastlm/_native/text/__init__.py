"""Tokens, packed strings and phrases."""
