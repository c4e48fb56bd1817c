"""What the workers of a cluster send each other."""
