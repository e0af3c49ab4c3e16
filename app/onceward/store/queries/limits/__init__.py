"""The running totals of budgets, quotas and `recent`."""
