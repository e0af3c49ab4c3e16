"""Messages that ask for approval in Slack, and the clicks on them."""
