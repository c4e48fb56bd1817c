"""Other tools' file formats, as bytes and arrays. Nothing here knows a model."""
