"""What the commands and the estimators do: train, select, explain."""
