"""A pytest plugin that fits the Python client's own system tests to a server that starts empty."""

from typing import Any, NoReturn

import google.auth
import pytest


def no_credentials(*_args: Any, **_options: Any) -> NoReturn:
    raise RuntimeError("the tests must not look for real credentials")


google.auth.default = no_credentials


@pytest.fixture(scope="session", autouse=True)
def standing_data() -> None:
    """Loads what Google's test project always holds, and keeps the tests from clearing it."""
    from google.cloud import datastore
    from tests.system import _helpers
    from tests.system.utils import clear_datastore, populate_datastore

    clear_datastore.remove_all_entities = lambda client: None
    for database in (None, _helpers.TEST_DATABASE):
        client = datastore.Client(database=database)
        populate_datastore.add_uid_keys(client)
        populate_datastore.add_timestamp_keys(client)
