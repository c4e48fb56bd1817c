"""FastText: Word2Vec on words that are bags of character n-grams."""
