"""N-gram language models, estimated out of core in the manner of KenLM (Heafield et al., 2013).

`counting.py` counts n-grams by external sort, `smoothing.py` turns the counts into probabilities,
and `trie.py` stores and queries those. `conversion.py` is the bridge to ARPA files.
"""
