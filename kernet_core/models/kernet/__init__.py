"""The survival kernet: an encoder, a net of exemplars, and counts per cluster."""
