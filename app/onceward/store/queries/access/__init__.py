"""Who may call: principals, their tokens and sessions, and tenants."""
