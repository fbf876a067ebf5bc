"""Model files and the cache of fitted models."""
