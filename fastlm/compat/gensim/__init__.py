"""gensim 4's interface on fastlm's models. See docs/gensim.md."""
