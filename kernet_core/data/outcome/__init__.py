"""From a table to a cohort: what a row is, its follow-up and how that ended."""
