"""Tests any path against the conditions of optimality."""
