"""From bytes to a typed table, behind `load_table` and `iter_frames`."""
