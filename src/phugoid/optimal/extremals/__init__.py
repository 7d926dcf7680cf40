"""The conditions of optimality as equations, which solvers and checks share."""
