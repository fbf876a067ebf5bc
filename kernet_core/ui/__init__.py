"""The dashboard's parts. No other package imports Streamlit."""

FILE_VARIABLE = "KERNET_FILE"
"""Names the file that `kernet app FILE` opens. A browser never gets to name a path."""
