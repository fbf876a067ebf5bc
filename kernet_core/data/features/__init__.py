"""Which columns to learn from, and how each becomes model inputs."""
