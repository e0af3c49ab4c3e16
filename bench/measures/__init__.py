"""One measure a module: its docstring begins with its title, and `measure` returns its figures."""

from bench.measures import (
    batches,
    gateway_read,
    neighbours,
    nodes,
    openapi_import,
    other_limits,
    recent,
    rolling_budget,
    rule_and_budget,
    slow_sink,
    tasks,
    tenants,
    workers,
)
from bench.measures.compared import (
    cost,
    duplicates,
    idle_cpu,
    import_time,
    latency,
    memory,
    throughput,
)
from bench.measures.long import console, large_store, replay, steady_memory

BESIDE_PEERS = {
    "throughput": throughput,
    "memory": memory,
    "latency": latency,
    "idle-cpu": idle_cpu,
    "duplicates": duplicates,
}
LONG = {
    "console": console,
    "large-store": large_store,
    "replay": replay,
    "steady-memory": steady_memory,
}
NEED_ONCEWARD = {
    "rule-and-budget": rule_and_budget,
    "rolling-budget": rolling_budget,
    "batches": batches,
    "slow-sink": slow_sink,
    "cost": cost,
    "neighbours": neighbours,
    "recent": recent,
    "other-limits": other_limits,
    "nodes": nodes,
    "tasks": tasks,
    "tenants": tenants,
    "gateway-read": gateway_read,
    "workers": workers,
    **LONG,
}
WITHOUT_DATABASE = {"import-time": import_time, "openapi-import": openapi_import}
MEASURES = BESIDE_PEERS | NEED_ONCEWARD | WITHOUT_DATABASE
