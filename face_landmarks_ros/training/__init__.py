"""The offline training of every model. Needs the ``train`` extra."""
