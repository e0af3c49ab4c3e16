"""The overview's figures: their period, their money, and the lists that they lead to."""

from datetime import timedelta

import pytest

from onceward.console.pages.periods import PERIODS
from onceward.console.pages.series import SERIES
from onceward.contract.vocabulary import State
from tests.console.support import Visitor
from tests.support.configs import credit

LENGTHS = {"1h": 1, "24h": 24, "7d": 7 * 24, "30d": 30 * 24}


def test_each_state_is_in_one_figure():
    assert sorted(state for each in SERIES for state in each.states) == sorted(State)


@pytest.mark.parametrize("period", PERIODS)
def test_figures_chart_and_list_cover_exactly_the_period(world, period):
    world.clock.advance("37m11s")
    world.admit("too-early", 9900)
    world.clock.advance("1s")
    inside = []
    for number in range(3):
        world.clock.now += timedelta(hours=LENGTHS[period]) / 2 * bool(number)
        inside.append(world.admit(f"c{number}", 100)["id"])
    op = Visitor(world).sign_in("op")
    page = op.open(f"/overview?period={period}")
    assert "3 effects proposed in the last" in page.text and "Under way 3 3.00 USD" in page.text
    assert page.text.count("Under way: 1, from") == 3
    listed = op.follow(page.link(**{"class": "card tile busy"}))
    assert listed.ids == inside[::-1] and "3 effects, for 3.00 USD" in listed.text


def test_money_is_by_currency_and_by_type(world, op):
    yen = credit(charge={"amount": "${params.amount}", "unit": "JPY"})
    world.configure(types={"credit": credit(), "yen": yen, "free": credit(charge=None)})
    for number in range(2):
        world.admit(f"c{number}", 10**15 - 1)
    in_yen = world.admit("ada", 500, type="yen")
    world.admit("bo", type="free")
    page = op.open("/overview")
    assert "Under way 4 500 JPY 19,999,999,999,999.98 USD" in page.text
    assert "free Under way 1 effect yen Under way 1 effect 500 JPY" in page.text
    [address] = [each for each in page.addresses if "type=yen" in each]
    assert op.follow(address).ids == [in_yen["id"]]
