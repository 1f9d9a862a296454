"""From a fit's scores to probabilities, unbiased values and a threshold for outliers.

Each correction is folded into the model's coefficients and intercepts, so the model stays the SVM.
"""
