"""Adds the REST API to an application. Routes are matched in the order listed here."""

import warnings
from functools import cache, partial

from fastapi import FastAPI
from pydantic.warnings import UnsupportedFieldAttributeWarning

from onceward.api import problems
from onceward.api.openapi import document_of
from onceward.api.routes import (
    backlog,
    budget_raises,
    catalog,
    configs,
    effects,
    events,
    group_steps,
    health,
    pauses,
    principals,
    proposals,
    runs,
    slack,
    steps,
    tenants,
    webhooks,
    work,
)

# FastAPI silences this false alarm itself, but not for models that are built on first use.
warnings.filterwarnings("ignore", "The 'alias' attribute", UnsupportedFieldAttributeWarning)


def install(app: FastAPI) -> None:
    for module in (
        proposals,
        effects,
        steps,
        group_steps,
        backlog,
        runs,
        events,
        configs,
        catalog,
        budget_raises,
        principals,
        tenants,
        pauses,
        work,
        webhooks,
        slack,
        health,
    ):
        app.include_router(module.routes, generate_unique_id_function=lambda route: route.name)
    problems.install(app)
    app.openapi = cache(partial(document_of, app))  # type: ignore[method-assign]
