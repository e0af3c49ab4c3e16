"""The admin adds tenants, points them at other accounts and disables them. Keys get revoked."""

from onceward.contract.tenants import TenantChange
from onceward.ledger.admin.tenants import put_tenant, set_disabled
from tests.simulation.people.cast import AS, Actor
from tests.simulation.rules import TENANTS
from tests.simulation.scheduler import sleep


class TenantAdmin(Actor):
    def __init__(self, run, compensate):
        super().__init__(run)
        self._compensate = compensate

    def begin(self):
        for name in TENANTS:
            self._point(name, f"acct_{name}")
        self._later(self._random.choice((0, 10, 40)), self._revoke, self._random.choice(TENANTS))

    async def trouble_tenant(self, intent):
        await self._random.choice((self._move, self._move, self._disable))(intent.tenant)

    async def move_and_compensate(self, intent):
        self._later(1, self._compensate, intent)
        await self._move(intent.tenant)

    async def _move(self, name):
        """Half of the moves are mistakes, which are taken back."""
        before = self._authority.accounts[name]
        self._point(name, f"acct_{name}_{self._run.commits}")
        if self._random.random() < 0.5:
            await sleep(self._random.choice((5, 30, 200)))
            self._point(name, before)

    def _point(self, name, account):
        run = self._run
        run.note("admin", f"points {name} at {account}")
        run.commit(put_tenant, AS["admin"], name, TenantChange(vars={"account": account}))
        self._authority.accounts[name] = account
        for intent in run.admitted():
            intent.stranded |= intent.tenant == name

    async def _disable(self, name):
        disabled = self._authority.disabled_tenants
        for is_disabled, note in ((True, disabled.add), (False, disabled.discard)):
            self._run.note("admin", f"{'disables' if is_disabled else 'enables'} {name}")
            self._run.commit(set_disabled, AS["admin"], name, is_disabled)
            note(name)
            await sleep(self._random.choice((40, 100)))

    async def _revoke(self, name):
        self._run.note("provider", f"revokes the key of {name}")
        self._authority.revoked_keys.add(name)
        await sleep(self._random.choice((30, 100, 300)))
        self._authority.revoked_keys.remove(name)
