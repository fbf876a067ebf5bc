"""The Score page: a file, its totals and list, and the check of an earlier forecast."""
