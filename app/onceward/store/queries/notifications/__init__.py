"""What is kept about notifications: reminders, throttles and messages in Slack."""
