"""Fitting and comparison, for any model."""
