"""The solvers: collocation, and the handbook's classical methods."""
