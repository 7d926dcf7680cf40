"""A whole flight: the hand-over from an aircraft to its canopies."""
