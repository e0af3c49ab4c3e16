"""Signing in and out, and sessions."""
