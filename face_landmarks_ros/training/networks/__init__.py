"""The networks, and their gradient descent."""
