"""A problem as it is declared, and the canonical statement that solvers and checks read."""
