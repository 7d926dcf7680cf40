"""Nonlinear models: equilibria, Lyapunov functions, periodic orbits and averaging."""
