"""Adds a customer, and prints the token of an agent that acts for nobody else."""

import sys

from onceward import Client

name, stripe_account, daily_limit = sys.argv[1:]

with Client() as admin:
    admin.put_tenant(name, {"stripe_account": stripe_account, "daily_limit": int(daily_limit)})
    issued = admin.create_token(
        f"{name}-agent", roles=["agent"], scopes=["stripe.refund:*"], tenants=[name]
    )
    print(issued.token)
