"""What to build, and where to release. Each answer is found, or confirmed, by flying it."""
