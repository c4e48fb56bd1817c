"""Latent Dirichlet allocation (Blei, Ng and Jordan, 2003), fitted by collapsed Gibbs sampling.

Start at `sampler.py`, which states the sampler. `fitting.py` runs it and re-estimates the priors
(`priors.py`), `partition.py` divides its work among threads, and `topics.py` applies the result.
`coherence.py` scores topics.
"""
