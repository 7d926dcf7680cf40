"""Linear systems: linearisation, modes, criteria, responses and flying qualities."""
