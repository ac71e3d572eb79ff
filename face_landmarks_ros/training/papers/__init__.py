"""The parts that only the recipes of the papers' own systems use."""
