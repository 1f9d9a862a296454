"""Turning a fit's scores into what users ask for: probabilities, unbiased values and a threshold for outliers.

Each correction is folded into the model's coefficients and intercepts, so the model stays the SVM.
"""
