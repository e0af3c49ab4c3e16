"""Shows an email to the person who decides on it."""
