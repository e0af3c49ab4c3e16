"""What every page shares: static files and the notice."""

from tests.console.support import billing


def test_a_static_file_is_cached_only_under_the_url_of_its_content(lead):
    addresses = [each for each in lead.open().addresses if "/static/" in each]
    assert any("htmx" in each for each in addresses)
    for address in addresses:
        assert "immutable" in lead.follow(address).response.headers["cache-control"]
        assert lead.follow(address + "0").response.headers["cache-control"] == "no-store"


def test_a_region_that_refreshes_itself_leaves_the_notice_for_the_person(world, lead):
    world.configure(**billing())
    action, fields = lead.look_at(world.admit("ada", 15000)).form("approve")
    sent = lead.request("POST", action, data=fields, follow_redirects=False)
    address = sent.response.headers["location"]
    assert "is recorded" not in lead.request("GET", address, headers={"HX-Request": "true"}).text
    assert "is recorded" in lead.follow(address).text
