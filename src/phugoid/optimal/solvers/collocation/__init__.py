"""The default solver: Radau collocation, with IPOPT on the resulting sparse programme."""
