"""States as the tables hold them."""

from onceward.contract.vocabulary import State

OPEN = tuple(state.value for state in State if not state.closed)
CLOSED = tuple(state.value for state in State if state.closed)
