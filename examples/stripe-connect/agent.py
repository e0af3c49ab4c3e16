"""Refunds a charge at the account of the token's tenant. Running it again repeats nothing."""

import sys

from onceward import Client, OverBudget

ticket, charge, amount = sys.argv[1:]
params = {"charge": charge, "amount": amount, "currency": "usd"}

with Client(task=ticket) as agent:
    try:
        refund = agent.propose("stripe.refund", params)
    except OverBudget as refusal:
        sys.exit(str(refusal))
    print(agent.wait(refund).advice)
