"""What Word2Vec and GloVe share: the life of a model, and the loop over an epoch."""
