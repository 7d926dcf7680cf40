"""What a user gets back: the solution, its optimality report and their figures."""
