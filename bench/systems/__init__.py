"""How each system is started, given work, and asked what it has stored."""

from bench.systems.base import System
from bench.systems.dbos import Dbos
from bench.systems.onceward import Onceward
from bench.systems.onceward_nodes import OncewardWithNodes
from bench.systems.onceward_shared import SharedOnceward
from bench.systems.onceward_tenants import OncewardWithTenants
from bench.systems.onceward_worker import OncewardWithWorker
from bench.systems.pgqueuer import PgQueuer
from bench.systems.release import Release

SYSTEMS: dict[str, type[System]] = {
    system.name: system for system in (Onceward, Release, Dbos, PgQueuer)
}
VARIANTS = {
    variant.name: variant
    for variant in (OncewardWithWorker, OncewardWithTenants, OncewardWithNodes, SharedOnceward)
}
"""These run only in the measures that name them."""
