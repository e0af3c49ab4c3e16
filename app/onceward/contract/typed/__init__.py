"""Reads values as a person types them."""
