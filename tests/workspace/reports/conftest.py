import pytest

from tests.support.reports import Suite


@pytest.fixture
def suite(tmp_path):
    return Suite(tmp_path)
