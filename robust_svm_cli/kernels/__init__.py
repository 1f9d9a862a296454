"""Kernels, and the ways to multiply by their matrices."""
