"""Which rows are probably wrong, and why. `ranking` joins the pieces, and docs/outliers.md explains them."""
