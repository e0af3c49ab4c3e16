"""The service itself: its configuration, its principals, and what limits them."""

from sqlalchemy import BigInteger, Index, false
from sqlmodel import Field

from onceward.store.tables.base import Row, big_integer, index_where_set, long_text


class ServiceRow(Row, table=True):
    """The one row that every transaction starts by reading."""

    __tablename__ = "onceward_service"

    namespace: str = Field(primary_key=True)
    format: int = Field(sa_column_kwargs={"server_default": "2"})
    authority_revision: str
    """It changes with the configuration, principals, tokens or pauses, so nodes can cache those."""
    config_digest: str | None
    continuity: str | None = long_text()
    """The server that the database lives on, by which a failover or a restore is noticed."""
    situations_filled_at: int | None = Field(default=None, sa_type=BigInteger)
    """An effect that has not changed since then has the situation that an upgrade estimated."""
    crowded: bool = Field(default=False, sa_column_kwargs={"server_default": false()})
    """Whether the queues of no tenant wait in the lines, because there are many of them."""


class ConfigRow(Row, table=True):
    __tablename__ = "onceward_configs"

    digest: str = Field(primary_key=True)
    document: str = long_text()


class AppliedFileRow(Row, table=True):
    __tablename__ = "onceward_applied_files"

    path: str = Field(primary_key=True)
    document: str = long_text()


class TypeVersionRow(Row, table=True):
    __tablename__ = "onceward_type_versions"

    version: str = Field(primary_key=True)
    name: str
    document: str = long_text()


class PrincipalRow(Row, table=True):
    __tablename__ = "onceward_principals"

    name: str = Field(primary_key=True)
    document: str = long_text()


class PrincipalChangeRow(Row, table=True):
    """Says that a principal has changed, so that nodes need not read the others again."""

    __tablename__ = "onceward_principal_changes"

    number: int = Field(
        primary_key=True, sa_type=BigInteger, sa_column_kwargs={"autoincrement": False}
    )
    stamp: str
    name: str


class QuotaRow(Row, table=True):
    """What a principal has used of its quota. A number is kept up while its limit is set."""

    __tablename__ = "onceward_quotas"

    principal: str = Field(primary_key=True)
    tenant: str = Field(primary_key=True)
    """Empty for no tenant, since a key cannot hold a null."""
    open_effects: int = big_integer(sa_column_kwargs={"server_default": "0"})
    refilled_at: int | None = big_integer()


class TenantRow(Row, table=True):
    __tablename__ = "onceward_tenants"

    folded: str = Field(primary_key=True)
    """The name in lower case, since some file systems would give `Acme` the secrets of `acme`."""
    name: str
    document: str = long_text()


class TokenRow(Row, table=True):
    """The record that a token was issued. The token itself is never stored."""

    __tablename__ = "onceward_tokens"
    __table_args__ = (Index("onceward_tokens_principal", "principal", "id"),)

    id: str = Field(primary_key=True)
    principal: str
    issued_at: int = big_integer()
    expires_at: int = big_integer()
    revoked: bool


class PauseRow(Row, table=True):
    __tablename__ = "onceward_pauses"

    id: str = Field(primary_key=True)
    document: str = long_text()


class PacerRow(Row, table=True):
    """A pause that is being lifted gradually. It is here or among the pauses, and never both."""

    __tablename__ = "onceward_pacers"

    id: str = Field(primary_key=True)
    document: str = long_text()


class BudgetLineRow(Row, table=True):
    __tablename__ = "onceward_budget_lines"
    __table_args__ = (index_where_set("budget_lines_tenant", "tenant", "budget", column="tenant"),)

    budget: str = Field(primary_key=True)
    share: str = Field(primary_key=True)
    """It holds the tenant too, so that one list of values finds a batch's shares."""
    period: str = Field(primary_key=True)
    amount: int = big_integer()
    tenant: str | None


class RaiseRow(Row, table=True):
    __tablename__ = "onceward_budget_raises"

    id: str = Field(primary_key=True)
    document: str = long_text()
