"""The dashboard's parts. No other package imports Streamlit."""
