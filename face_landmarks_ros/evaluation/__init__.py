"""Measures of accuracy and speed."""
