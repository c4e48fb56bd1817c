"""Labelled texts, for the classifier and Doc2Vec."""
