"""The numbers of vector files and ARPA files."""
