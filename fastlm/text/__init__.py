"""From text to the encoded corpus that every model reads."""
