import pytest

import freddie_core as fc
from helpers import SHORT_PERIOD, orbit_table, part
from reviewer import Client


@pytest.fixture(scope="session")
def measurements():
    """Two orbits."""
    return orbit_table(part(0, 2 * SHORT_PERIOD))


@pytest.fixture(scope="session")
def prediction(measurements):
    found = fc.predict(measurements)
    assert found.crossings["boundary"].to_list() == ["SK", "MP", "MP", "SK"] * 2
    return found


@pytest.fixture
def served(prediction, orbit_files):
    with fc.review(prediction, labels=orbit_files[1], reviewer="first", no_browser=True) as review:
        yield review


@pytest.fixture
def client(served):
    return Client(served.url)
