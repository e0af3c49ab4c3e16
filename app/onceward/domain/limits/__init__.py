"""Limits on what effects may add up to: budgets, their windows, and `recent`."""
