"""Refunds a charge at the account of the token's tenant. Running it again repeats nothing."""

import sys

from onceward import Client

ticket, charge, amount = sys.argv[1:]

with Client(task=ticket) as agent:
    refund = agent.propose("stripe.refund", {"charge": charge, "amount": amount, "currency": "usd"})
    print(agent.wait(refund).advice)
