"""Fitting the 68 points in a region of interest."""
