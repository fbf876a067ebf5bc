"""Groups of clusters: how they are found, described and tested."""
