"""Benchmarks: each module is one command that prints Markdown tables."""
