"""The groups that `recent` adds up: who is in them, and their running totals."""
