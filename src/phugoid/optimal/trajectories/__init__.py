"""Paths as piecewise polynomials: their guesses, their scales and their active constraints."""
