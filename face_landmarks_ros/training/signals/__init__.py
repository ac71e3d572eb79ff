"""Training the models that read expression and gaze."""
