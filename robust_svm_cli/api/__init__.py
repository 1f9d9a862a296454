"""What the product can be asked, one file for each question. The commands and estimators are fronts on it.

A question is a function of (Dataset, Settings, Progress). Heavy modules are imported inside the functions,
so that a command pays only for what it runs.
"""
