"""The admin changes who may do what, reshapes budgets, and has payloads erased."""

from dataclasses import replace
from types import SimpleNamespace

from onceward.contract import requests
from onceward.contract.audit import Erase
from onceward.contract.vocabulary import Role
from onceward.domain.authority.principals import Principal
from onceward.ledger.admin import erasure, pauses, principals
from onceward.ledger.admin.configure import apply_config
from onceward.ledger.queries.budgets import list_budgets
from tests.simulation import configuration, rules
from tests.simulation.checks import owners
from tests.simulation.checks.budgets import check_total
from tests.simulation.checks.erasure import check_nothing_left
from tests.simulation.people.cast import AGENTS, APPROVERS, AS, ROLES, Actor
from tests.simulation.people.limits import with_rolling_windows
from tests.simulation.scheduler import sleep
from tests.simulation.workers import WORKER


class Admin(Actor):
    def furnish(self, uow):
        self._authority.budgets = with_rolling_windows(self._run.seed, self._authority.budgets)
        apply_config.work(uow, "admin", self._catalog())
        for name, role in ROLES.items():
            tenants = ("*",) if self._run.theme.has_tenants and name in AGENTS else ()
            principals.put(uow, "admin", Principal(name, (role,), ("*:*",), tenants=tenants))
        if self._run.theme.has_workers:
            principals.put(uow, "admin", Principal(WORKER.name, (Role.WORKER,), ("*:*",)))

    # Authority

    async def govern(self, _=None):
        changes = (self._disable, self._narrow, self._pause, self._reconfigure, self._reconfigure)
        await self._random.choice(changes)(self._random.choice((20, 100, 300)))

    async def suspend_agent(self, intent):
        """Lasts just longer than any `not_before`, so that the effect is rejected meanwhile."""
        await self._disable(36, intent.agent)

    async def _disable(self, seconds, name=None):
        name = name or self._random.choice(AGENTS + APPROVERS)
        for disabled in (True, False):
            self._run.note("admin", f"{'disables' if disabled else 'enables'} {name}")
            self._run.commit(principals.set_disabled, AS["admin"], name, disabled)
            (self._authority.disabled.add if disabled else self._authority.disabled.discard)(name)
            await sleep(seconds)

    async def _narrow(self, seconds):
        name, narrowed = self._random.choice(AGENTS + APPROVERS), self._authority.only_ada
        for scope, note in (("*:customer/ada", narrowed.add), ("*:*", narrowed.discard)):
            self._run.note("admin", f"gives {name} the scope {scope}")
            change = requests.PrincipalChange(scopes=[scope])
            self._run.commit(principals.change_principal, AS["admin"], name, change)
            note(name)
            await sleep(seconds)

    async def _pause(self, seconds):
        run, agent = self._run, self._random.choice((None, *AGENTS))
        run.note("op", f"pauses {agent or 'everything'} for {seconds}s")
        pause = run.commit(pauses.pause, AS["op"], requests.NewPause(reason="!", principal=agent))
        self._authority.pauses[pause.id] = agent
        await sleep(seconds)
        run.commit(pauses.resume, AS["op"], pause.id)
        del self._authority.pauses[pause.id]

    async def _reconfigure(self, _):
        if self._run.theme.reshapes_budgets:
            await self.reshape_budgets()
        elif self._run.theme.has_owners:
            self._authority.policy = self._random.choice(self._run.theme.policies)
            self._run.owners.were_limited |= self._authority.policy == rules.BY_OWNER
            self._apply(self._authority.budgets)
        else:
            self._authority.policy = self._random.choice(list(rules.POLICIES))
            self._apply(self._run.theme.usual_budgets(self._random.choice(rules.LIMITS)))

    # Budgets

    async def reshape_budgets(self, _=None):
        """Changes one thing about the one budget, or removes it for a while."""
        if not self._authority.budgets:
            return
        [budget], kinds = self._authority.budgets, self._run.theme.kinds
        changes = {
            "limit": {"limit": 700 if budget.limit > 700 else 1000},
            "types": {"kinds": None if budget.kinds else kinds[:1]},
            "name": {"name": "renamed" if budget.name == "lifetime" else "lifetime"},
            "presence": {},
        }
        what = self._random.choice(list(changes))
        if what == "presence":
            self._apply(())
            await sleep(self._random.choice((0, 30)))
        self._apply((replace(budget, **changes[what]),))
        erased = any(each.row["erased"] and each.row["spent_at"] for each in self._run.admitted())
        self._run.tally[f"budget's {what} changed over erased effects"] += erased

    def read_budgets(self):
        run = self._run
        for budget in self._authority.budgets:
            customers = sorted({intent.customer for intent in run.admitted()})
            for customer in customers if budget.per_customer else (None,):
                query = requests.BudgetQuery(name=budget.name, per=customer)
                [shown] = run.read(list_budgets, AS["op"], query).items
                check_total(run, budget, customer, shown)
        for owner in ("north", "south") if self._authority.policy == rules.BY_OWNER else ():
            query = requests.BudgetQuery(name="owner", per=owner)
            owners.check_total(run, owner, *run.read(list_budgets, AS["op"], query).items)

    def _apply(self, budgets):
        authority = self._authority
        authority.budgets = budgets = with_rolling_windows(self._run.seed, budgets)
        self._run.note("admin", f"applies the policy {authority.policy}, budgets {budgets}")
        self._run.commit(apply_config, "admin", self._catalog())
        self.read_budgets()

    def _catalog(self):
        authority, kinds = self._authority, self._run.theme.kinds
        return configuration.catalog(
            kinds, authority.policy, authority.budgets, authority.repeat_window
        )

    # Erasure

    async def erase(self, intent):
        run, request = self._run, Erase(subject=intent.customer, reason="Asked.")
        run.note("admin", f"erases {intent.customer}")
        run.erasing = intent.customer
        erasure.erase_subject(SimpleNamespace(run=run.commit), run.database, "admin", request)
        run.erasing = None
        check_nothing_left(run, intent.customer)
        self.read_budgets()

    async def purge(self):
        """Does what the purging duty does."""
        run = self._run
        run.note("purger", "erases what retention has outlived")
        while run.read(erasure.has_outlived):
            run.commit(erasure.purge)
        while run.commit(erasure.forget_idle_shares):
            pass
        check_nothing_left(run)
        self.read_budgets()
