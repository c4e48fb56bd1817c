"""The encoded corpus: text as token ids and sentence offsets."""
