"""Tenants, and who may act for them."""
