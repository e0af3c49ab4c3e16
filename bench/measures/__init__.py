"""One measure a module: its docstring is its title, and `measure` returns its figures."""

from bench.measures import (
    batches,
    console,
    cost,
    duplicates,
    gateway_read,
    idle_cpu,
    import_time,
    large_store,
    latency,
    memory,
    openapi_import,
    replay,
    rolling_budget,
    rule_and_budget,
    slow_sink,
    steady_memory,
    tasks,
    tenants,
    throughput,
    workers,
)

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
"""These take many minutes and gigabytes of disk, so they run only when named."""
ONCEWARD_ALONE = {
    "rule-and-budget": rule_and_budget,
    "rolling-budget": rolling_budget,
    "batches": batches,
    "slow-sink": slow_sink,
    "cost": cost,
    "tasks": tasks,
    "tenants": tenants,
    "gateway-read": gateway_read,
    "workers": workers,
    **LONG,
}
WITHOUT_DATABASE = {"import-time": import_time, "openapi-import": openapi_import}
MEASURES = BESIDE_PEERS | ONCEWARD_ALONE | WITHOUT_DATABASE
