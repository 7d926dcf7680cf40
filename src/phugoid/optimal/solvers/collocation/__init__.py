"""The default solver: Radau collocation, with IPOPT on the sparse nonlinear programme (NLP)."""
