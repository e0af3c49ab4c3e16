"""The configurations that have been in force."""

from typing import Annotated

from fastapi import Query

from onceward.api.routing import Caller, PathName, router
from onceward.contract.configs import AppliedConfig, ConfigText
from onceward.contract.requests import Paging
from onceward.contract.views import Page
from onceward.ledger.queries import config_history

routes = router("Audit")


@routes.get("/configs")
async def list_configs(caller: Caller, paging: Annotated[Paging, Query()]) -> Page[AppliedConfig]:
    """Admin, or auditor of everything. Who applied which configuration and when, oldest first."""
    return await caller.call(config_history.list_configs, paging)


@routes.get("/configs/{digest}")
async def get_config(caller: Caller, digest: PathName) -> ConfigText:
    """Admin, or auditor of everything. A configuration's text, by its digest or the start of it."""
    return await caller.call(config_history.get_config, digest)
