"""The best climb or glide of a point mass in a vertical plane: its problem, guess and figure."""
