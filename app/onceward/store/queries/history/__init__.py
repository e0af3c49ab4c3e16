"""The events, and what is read from them or erased."""
