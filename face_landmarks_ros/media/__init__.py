"""Pictures, videos and label files: reading, writing and drawing."""
