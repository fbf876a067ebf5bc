"""What each browser has open."""
