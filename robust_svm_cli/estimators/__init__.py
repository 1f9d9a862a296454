"""scikit-learn estimators: thin fronts on the api."""
