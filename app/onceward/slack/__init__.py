"""Hears clicks from Slack, and answers them. Only this package uses the SDK of Slack."""
