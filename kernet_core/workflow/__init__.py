"""The steps of an analysis, as Python, the command line and the dashboard all take them."""
