"""The ``face-landmarks`` command."""
