"""Word vectors, whatever trained them: queries, clusters and files."""
