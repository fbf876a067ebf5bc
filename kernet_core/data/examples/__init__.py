"""Cohorts that come with the product, and simulators with known truth."""
