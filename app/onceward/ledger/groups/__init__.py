"""Steps on a group of effects: frozen at a preview, and then run by the service."""
