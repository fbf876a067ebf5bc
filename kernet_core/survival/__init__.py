"""Outcomes, curves, Kaplan-Meier estimates and metrics, on NumPy and SciPy alone."""
