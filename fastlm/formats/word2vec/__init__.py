"""word2vec's text and binary vector files, and their GloVe and fastText variants."""
