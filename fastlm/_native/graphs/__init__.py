"""Edge lists and random walks."""
