from tests.rehearsal.support import onceward

__all__ = ["onceward"]
