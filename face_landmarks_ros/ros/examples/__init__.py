"""Short consumers of the node's topics, to copy from."""
