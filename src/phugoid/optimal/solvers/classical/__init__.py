"""The handbook's solvers. Each takes the same `Problem` and integrates with the engine."""
