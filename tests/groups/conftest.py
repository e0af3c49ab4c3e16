import pytest

from tests.groups.support import one_attempt_each


@pytest.fixture(autouse=True)
def _one_attempt_each(world):
    one_attempt_each(world)
