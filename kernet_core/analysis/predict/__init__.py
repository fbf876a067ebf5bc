"""Forecasts for a whole file."""
