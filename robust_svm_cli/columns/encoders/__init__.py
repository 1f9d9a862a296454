"""One encoder for each kind of column: plain data with `fit`, `transform` and `feature_names`."""
