"""Word2Vec: skip-gram and CBOW by Hogwild SGD."""
