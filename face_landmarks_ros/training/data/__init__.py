"""The training set, and its augmentation."""
