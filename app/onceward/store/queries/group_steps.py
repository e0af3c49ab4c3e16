"""Group steps and their members."""

import json
from collections.abc import Collection, Sequence

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, and_, delete, or_, select, true, update

from onceward.contract.operating.group_steps import Item, ItemQuery, ResultKind, Seen
from onceward.contract.requests import Paging
from onceward.contract.vocabulary import ErrorCode, Role
from onceward.domain.authority.principals import EVERYTHING, Principal
from onceward.domain.groups.model import Group, Member
from onceward.domain.groups.refusals import Why
from onceward.store.engine import formats
from onceward.store.engine.database import Transaction
from onceward.store.engine.dialect import Access
from onceward.store.paging import page_by
from onceward.store.queries.access import tenants
from onceward.store.tables import GroupMemberRow, GroupStepRow, table_of
from onceward.store.times import to_micros

groups, members = table_of(GroupStepRow), table_of(GroupMemberRow)
column, member = groups.c, members.c

_JSON = TypeAdapter(Group)
_UNTRIED = member.result == ResultKind.NOT_TRIED.value


def get(tx: Transaction, id: str, viewer: Principal | None = None) -> Group | None:
    """In a transaction that writes, the group stays locked. Lock it before any effect."""
    query = select(column.document).where(column.id == id, *_visible_to(tx, viewer))
    document = tx.execute(query if tx.access is Access.READ else query.with_for_update()).scalar()
    return formats.decode(_JSON, document) if document else None


def put(tx: Transaction, group: Group) -> None:
    row = {
        "id": group.id,
        "principal": group.by,
        "scopes": _joined(group.scopes),
        "task": group.task,
        "tenants": _spaced(group.tenants) or None,
        "started": group.started_at is not None,
        "due_at": to_micros(group.due_at),
        "forget_at": to_micros(group.forget_at),
        "document": formats.encode(_JSON, group),
    }
    tx.upsert(groups, [row])
    if group.why_stopped:
        _forget_reasons(tx, member.group_step == group.id)


def forget_reasons_for(tx: Transaction, effect_ids: Collection[str]) -> None:
    _forget_reasons(tx, member.effect.in_(effect_ids))


def started(tx: Transaction, viewer: Principal, paging: Paging) -> tuple[list[Group], str | None]:
    query = select(column.id, column.document).where(column.started, *_visible_to(tx, viewer))
    rows, cursor = page_by(tx, query, column.id, paging)
    return [formats.decode(_JSON, row.document) for row in rows], cursor


def unended(tx: Transaction) -> list[Group]:
    query = select(column.document).where(or_(~column.started, column.due_at.is_not(None)))
    found = [formats.decode(_JSON, each) for each in tx.execute(query).scalars()]
    return [group for group in found if not group.ended_at]


def of_tenant(tx: Transaction, tenant: str) -> str | None:
    """One of those that were made for this tenant alone."""
    return tx.execute(select(column.id).where(column.tenants == tenant).limit(1)).scalar()


def due(tx: Transaction) -> list[str]:
    query = select(column.id).where(column.due_at <= to_micros(tx.now))
    return list(tx.execute(query.order_by(column.due_at)).scalars())


def outlived(tx: Transaction) -> str | None:
    query = select(column.id).where(column.forget_at <= to_micros(tx.now))
    return tx.execute(query.order_by(column.forget_at).limit(1)).scalar()


def forget_part(tx: Transaction, id: str, most: int) -> None:
    """Deletes some of the members, and the group itself once none is left."""
    of_group = member.group_step == id
    some = select(member.number).where(of_group).limit(most).correlate(None)
    if tx.execute(delete(members).where(of_group, member.number.in_(some))).rowcount < most:
        tx.execute(delete(groups).where(column.id == id))


def add_members(tx: Transaction, id: str, added: Sequence[Member]) -> None:
    rows = [
        {
            "group_step": id,
            "number": each.number,
            "effect": each.seen.id,
            "version": each.seen.version,
            "digest": each.seen.digest,
            "verdict": each.seen.verdict,
            "reason": each.seen.reason,
            "code": each.foreseen and each.foreseen.code.value,
            "detail": each.foreseen and each.foreseen.detail,
            "result": ResultKind.NOT_TRIED.value,
        }
        for each in added
    ]
    tx.insert(members, rows)


def untried(tx: Transaction, id: str, most: int) -> list[Member]:
    query = select(members).where(member.group_step == id, _UNTRIED)
    return [
        Member(
            row.number,
            Seen(
                id=row.effect,
                version=row.version,
                digest=row.digest,
                verdict=row.verdict,
                reason=row.reason,
            ),
            Why(ErrorCode(row.code), row.detail) if row.code else None,
        )
        for row in tx.execute(query.order_by(member.number).limit(most))
    ]


def is_untried(tx: Transaction, id: str, number: int) -> bool:
    query = select(member.number).where(member.group_step == id, member.number == number, _UNTRIED)
    return tx.execute(query).first() is not None


def set_result(tx: Transaction, id: str, number: int, item: Item) -> None:
    """The member's own reason goes, since its history now has it and can erase it."""
    values = item.model_dump(mode="json", exclude={"id"}) | {"reason": None}
    tx.execute(update(members).filter_by(group_step=id, number=number).values(values))


def items(tx: Transaction, id: str, query: ItemQuery) -> tuple[list[Item], str | None]:
    wanted = member.result == query.result.value if query.result else true()
    rows, cursor = page_by(
        tx, select(members).where(member.group_step == id, wanted), member.number, query
    )
    return [
        Item(
            id=row.effect,
            result=row.result,
            state=row.state,
            outcome=row.outcome,
            code=row.code,
            detail=row.detail or "",
        )
        for row in rows
    ], cursor


def _forget_reasons(tx: Transaction, which: ColumnElement[bool]) -> None:
    """An untried member's own reason may be personal data."""
    tx.execute(update(members).where(which, member.reason.is_not(None)).values(reason=None))


def _visible_to(tx: Transaction, viewer: Principal | None) -> list[ColumnElement[bool]]:
    """Its maker sees a group step. So do operators and auditors who see all that its maker saw."""
    if not viewer:
        return []
    conditions = [column.task == viewer.confined_to] if viewer.confined_to else []
    conditions += _within_tenants_of(tx, viewer)
    own = column.principal == viewer.name
    if not {Role.OPERATOR, Role.AUDITOR}.intersection(viewer.roles):
        conditions.append(own)
    elif EVERYTHING not in viewer.scopes:
        conditions.append(or_(own, column.scopes == _joined(viewer.scopes)))
    return conditions


def _within_tenants_of(tx: Transaction, viewer: Principal) -> list[ColumnElement[bool]]:
    """It was made for exactly the viewer's tenants, or for one name or pattern among them."""
    conditions = tenants.reached_by(tx, viewer, column.tenants)
    if not viewer.bound_to:
        return conditions
    is_one = ~column.tenants.contains(" ")
    return [or_(column.tenants == _spaced(viewer.bound_to), and_(is_one, *conditions))]


def _spaced(patterns: Sequence[str]) -> str:
    return " ".join(sorted(set(patterns)))


def _joined(scopes: Sequence[str]) -> str:
    return json.dumps(sorted(scopes))
