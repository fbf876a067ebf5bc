"""Findings drawn from a fitted model, as plain result objects."""
