"""The interface that each kind of provider implements.

An `Executor` has no state and does no I/O. The catalog asks it for its models, its checks and its
compiled requests whenever a configuration is loaded. Its `Transport` makes the calls, and exists
only in a running service. Recovery, budgets, redaction and the history are the same for all kinds.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from onceward.catalog.calls.call import Answer, Call, Renderer
from onceward.catalog.calls.email import Email
from onceward.catalog.calls.lookups import CompiledLookup
from onceward.catalog.expressions.templates import KeepsNull, StandIn
from onceward.catalog.faults import Key, Mistake
from onceward.catalog.spec.providers import Provider
from onceward.catalog.spec.recovery_spec import Idempotency, Lookup
from onceward.catalog.spec.requests import ReadRequest, Request
from onceward.catalog.spec.type_spec import TypeSpec
from onceward.contract.primitives import Json, JsonObject
from onceward.contract.problems import Invalid
from onceward.domain.effect.context import Context
from onceward.executors.faults import NotSent
from onceward.executors.secrets import SecretReader

if TYPE_CHECKING:
    import httpx

ProviderT = TypeVar("ProviderT", bound=Provider)
RequestT = TypeVar("RequestT", bound=Request)
CallT = TypeVar("CallT", bound=Call)


@dataclass(slots=True)
class CallScope(Generic[ProviderT]):
    """What a transport is told about one send or read, and what it leaves for the report."""

    provider: ProviderT
    context: Context
    recoverable: bool
    """Whether a lost answer can be made up for: by reading again, by a key or by a lookup."""
    sensitive: list[Json]
    """The values that are masked in messages. A transport may add other spellings of them."""
    pin: str | None = None
    """For the send of a type with a `pin`: what the provider's definition must still hash to."""
    secrets: SecretReader = field(default_factory=SecretReader)
    """Every secret that is read through this is removed from the report."""
    answer: Answer | None = None
    """The latest answer, for the receipt. A transport that raises may leave a partial one here."""


class Transport(ABC, Generic[ProviderT, CallT]):
    """Makes the calls to all providers of one kind, on one event loop."""

    def is_ready(self, provider: ProviderT) -> bool:
        """While this is false, the provider's effects wait and use no attempt.

        It is asked on another thread, inside the claim's transaction, so it must not block.
        """
        return True

    async def prepare(self, provider: ProviderT, secrets: SecretReader) -> None:
        """Makes the provider ready, as by starting its process and shaking hands, or raises.

        The dispatcher calls this when work is due. It must end by the provider's timeout.
        """

    @abstractmethod
    async def call(self, call: CallT, scope: CallScope[ProviderT], deadline: float) -> Answer:
        """Writes the call at most once, and ends by the `deadline` of `time.monotonic`.

        It raises `NotSent` only with proof that the provider did not get the call. Any other
        exception, usually `AnswerLost`, leaves the outcome unknown.
        """

    async def current_pin(
        self, request: Request, scope: CallScope[ProviderT], deadline: float
    ) -> str | None:
        """The pin of what the request calls, or None if it is gone. See `Executor.has_pins`."""
        # A stored effect keeps its type's pin even if its provider is given another kind.
        raise NotSent(f"a provider of kind {scope.provider.kind} has no pins")

    @property
    def holds_providers(self) -> bool:
        """Whether it keeps something for a provider, such as a process, for `keep_only` to end."""
        return False

    async def keep_only(self, providers: Collection[ProviderT]) -> None:
        """Ends what it keeps for any provider but these, which the configuration has now."""

    @abstractmethod
    async def aclose(self) -> None:
        """Closes every connection and stops every process. It may be called twice."""


class Executor(ABC, Generic[ProviderT, RequestT, CallT]):
    """All that is particular to one kind of provider."""

    kind: str
    """What a provider writes as its `kind`, and what its stored calls have as theirs."""
    provider_model: type[ProviderT]
    request_model: type[RequestT]
    """It needs a key that no other kind's request has, because a request is known by its keys."""
    read_model: type[ReadRequest] | None = None
    """The request of lookups, read-backs and preconditions. Without one, refuse those parts."""
    call_model: type[CallT]
    request_noun: str
    """How a fault's message names the kind's requests, such as `an email`."""
    request_outline: str
    """The main keys of a request, for a fault's message, such as `{method, path, json}`."""
    response_fields: Collection[str] = ()
    """The members of `response` that expressions may read."""
    fixed_result: Collection[str] = ()
    """The members of every effect's `result`, if the kind and not the type decides them."""
    default_result: Collection[str] = ()
    """The members that the kind keeps of an answer if the type has no `result` of its own."""
    has_pins: bool = False
    """Whether providers define what a request calls, so that a type can `pin` that definition."""

    def type_mistakes(self, key: Key, spec: TypeSpec) -> Iterable[Mistake]:
        """The faults of a type that asks for something that this kind cannot do."""
        return ()

    def request_mistakes(self, key: Key, request: RequestT, spec: TypeSpec) -> Iterable[Mistake]:
        """The faults of one of a type's requests. The catalog checks its expressions."""
        return ()

    def provider_mistakes(self, key: Key, spec: TypeSpec, provider: ProviderT) -> Iterable[Mistake]:
        """The faults of a type that contradicts its provider's keys."""
        return ()

    def provider_warnings(
        self, name: str, provider: ProviderT, types: Mapping[str, TypeSpec]
    ) -> Iterable[Mistake]:
        """What a valid provider, among all the file's types, probably does not mean."""
        return ()

    @abstractmethod
    def compile(
        self,
        key: str,
        request: RequestT,
        stand_in: StandIn | None = None,
        keeps_null: KeepsNull | None = None,
        idempotency: Idempotency | None = None,
    ) -> Renderer:
        """Compiles a request. `stand_in` and `keeps_null` are for its templates.

        With `idempotency`, the call must carry `effect.ref` as its key.
        """

    def compile_lookup(self, lookup: Lookup) -> CompiledLookup | None:
        """Compiles a type's lookup. A kind that has no lookups gives None."""
        return None

    def sample_answer(
        self, type_name: str, status: int, headers: Mapping[str, str], text: str
    ) -> Answer:
        """The answer that a case of `onceward types test` describes."""
        raise Invalid.at("part", f"{type_name} is of kind {self.kind}, which has no sample answers")

    @abstractmethod
    def preview(self, provider: ProviderT, call: CallT) -> str:
        """The call as `onceward types render` prints it, with each secret's name for its value."""

    def email_in(self, call: CallT) -> Email | None:
        """The email that the call sends, if it sends one, for the console to show."""
        return None

    def check_setup(self, provider: ProviderT, secrets: SecretReader) -> None:
        """Raises `NotSent` if this node lacks a file or a setting, for `onceward doctor`.

        It must not call the provider. Secrets that are missing are reported without it.
        """

    def redirected(self, name: str, provider: ProviderT, fakes: Mapping[str, str]) -> JsonObject:
        """The keys that point the provider at one of the sandbox's `fakes`, addresses by kind."""
        raise Invalid.at(f"providers.{name}", f"the sandbox has no fake of kind {self.kind}")

    @abstractmethod
    def open_transport(
        self, http: "httpx.AsyncBaseTransport | None"
    ) -> Transport[ProviderT, CallT] | None:
        """Import the transport's module in this method, so that loading a file stays light.

        Tests give `http` to replace the network. A kind whose providers pull their work gives
        None: the dispatcher then leaves its effects for whoever claims them on a worker's behalf.
        """


AnyExecutor = Executor[Any, Any, Any]
