"""Locks: how they are taken, how long they are waited for, and who waits."""
