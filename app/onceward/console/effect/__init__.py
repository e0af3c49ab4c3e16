"""One effect: its page, and the steps that a person takes on it."""
