"""Doc2Vec: a vector for each document."""
