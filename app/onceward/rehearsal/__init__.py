"""Trying rules before they are live: on example proposals, or on the past."""
