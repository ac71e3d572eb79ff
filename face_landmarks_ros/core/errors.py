"""The errors that a caller can cause, and mend."""


class FaceLandmarksError(Exception):
    """Base of every error whose message is meant for the user."""


class InputError(FaceLandmarksError, ValueError):
    """An image, box, file or setting that cannot be used."""


class ModelError(FaceLandmarksError):
    """A model folder that is missing, damaged or of an unknown format."""
