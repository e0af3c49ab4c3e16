"""One agent puts a load on a service, while another waits for effects of its own."""

from bench.neighbours import loads, postgres_loads

NEED_POSTGRES = (
    postgres_loads.held_budget,
    postgres_loads.frozen_node,
    postgres_loads.racing_dependencies,
)
LOADS = {
    load.__name__.replace("_", "-"): load
    for load in (
        loads.no_load,
        loads.invalid_items,
        loads.slow_rule,
        loads.batches_on_a_busy_resource,
        loads.batches_under_many_limits,
        loads.flood_of_batches,
        loads.new_budget_for_open_effects,
        loads.refused_pauses,
        loads.many_queues,
        loads.unfinished_requests,
        loads.new_tokens,
        *NEED_POSTGRES,
    )
}
