"""A text classifier after fastText (Joulin et al., 2016). training.py describes an epoch."""
