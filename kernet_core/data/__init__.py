"""From a file to a cohort: reading, the outcome, screening and encoding."""
