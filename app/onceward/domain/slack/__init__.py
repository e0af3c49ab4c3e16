"""What a message in Slack shows of an effect, and when a click on it counts."""
