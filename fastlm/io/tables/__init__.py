"""One reader for every table: delimited text, JSON records, Parquet and Arrow."""
