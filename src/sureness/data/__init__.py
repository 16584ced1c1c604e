"""Files and DataFrames become validated, immutable `Trials`."""
