"""Words with their counts, and the choice of a model's words among them."""
