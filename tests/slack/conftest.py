import pytest

from onceward.dispatch.slack import MessageUpdater
from tests.support import slack as fake
from tests.support.configs import LARGE, credit
from tests.support.peers import *  # noqa: F403
from tests.support.world import World, ok


class Team(World):
    """`lead` is ULEAD in Slack and `boss` is UBOSS. Credits above 100.00 are asked for there."""

    def __enter__(self):
        self.slack = fake.FakeSlack()
        self.run(self.slack.start())
        self.ask_in_slack()
        for name in ("lead", "boss"):
            self.token(name)
            ok(self.link(name, f"slack:T1/U{name.upper()}"))
        return self

    def __exit__(self, *_):
        self.run(self.slack.stop())
        super().__exit__()

    def ask_in_slack(self, *, slack=(), entry=(), types=(), policy=(LARGE,), **keys):
        """`keys` change the type `credit`."""
        provider = {
            "base_url": self.slack.url,
            "auth": {"bearer": {"env": "BOT_TOKEN"}},
            "clicks": {"signing_secret": {"env": "SIGNING_SECRET"}},
        }
        notify = {"when": 'effect.state == "pending"', "type": "slack.approval"}
        self.configure(
            providers={"slack": provider | dict(slack), "other": provider},
            types={
                "credit": credit(**keys),
                "slack.approval": {"use": "slack.approval"},
                **dict(types),
            },
            policy=[{"types": ["credit"], **rule} for rule in policy],
            notify=[notify | {"params": {"channel": fake.CHANNEL}, **dict(entry)}],
        )

    def link(self, name, *links):
        return self.call("admin", "PATCH", f"/v1/principals/{name}", {"links": links})

    def catch_up(self, over="5s"):
        """The clock moves, since the provider's rate spaces its calls."""
        for _ in range(2):
            self.work(over)
            self.run(MessageUpdater(self.ledger).run_once())
        self.work(over)

    def ask(self, customer="ada", memo=None, **keys):
        """A pending effect, and its message as it was posted."""
        params = {"customer": customer, "amount": 12_000} | ({"memo": memo} if memo else {})
        effect = self.admit(customer, params=params, **keys)
        self.catch_up()
        [message] = [each for each in self.slack.messages if effect["id"] in str(each)]
        return effect, message

    def post(self, payload, **options):
        return self.run(fake.signed(self, payload, **options))

    def click(self, message, label, user="ULEAD", **options):
        """What the person was told, if anything."""
        self.slack.told.clear()
        assert self.post(fake.press(message, label, user, **options)).status_code == 200
        return "".join(text for to, text in self.slack.told if to == user)

    def voters(self, effect):
        return [vote["by"] for vote in self.get(effect)["approval"]["votes"]]


@pytest.fixture(autouse=True)
def _secrets(monkeypatch):
    monkeypatch.setenv("BOT_TOKEN", fake.BOT_TOKEN)
    monkeypatch.setenv("SIGNING_SECRET", fake.SIGNING_SECRET)
    monkeypatch.setenv("APP_TOKEN", fake.APP_TOKEN)


@pytest.fixture
def team(database_url, provider):
    with Team(database_url, provider) as opened:
        yield opened


@pytest.fixture
def one_team(sqlite_url, provider):
    """For what does not depend on the database."""
    with Team(sqlite_url, provider) as opened:
        yield opened
