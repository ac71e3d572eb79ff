"""Programs that drive the nodes from outside."""
