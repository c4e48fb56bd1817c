"""The training loops, and the records that they take."""
