"""Moved to robust_svm_cli.parallel."""

from robust_svm_cli.parallel import map_ahead as map_ahead
