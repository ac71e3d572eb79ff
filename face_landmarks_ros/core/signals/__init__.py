"""What is read from a fitted face."""
