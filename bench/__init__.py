"""Onceward beside its release, DBOS and PgQueuer, in one run. See `python -m bench --help`."""
