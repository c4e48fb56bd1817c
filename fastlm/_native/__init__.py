"""All compiled code: arrays in, arrays out, no policy and no I/O."""
