"""The papers' Boltzmann machines, and refinement in them."""
