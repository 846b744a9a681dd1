"""Which tests `--fast` runs, and the order and grouping of the whole suite."""

import pytest

FAST_FOLDERS = {"classifiers", "formats", "gate", "ledger", "services"}
BROKERS = {"kafka", "secure_kafka"}
REAL_PARTS = BROKERS | {
    "private_kafka",
    "postgres",
    "private_postgres",
    "qdrant_url",
    "vault",
    "browser",
    "identity_provider",
    "promtool",
    "real_model",
}
# Few tests that take long. They start first, so that no process is left to finish them alone.
LONGEST = (
    "tests/test_tutorial.py",
    "tests/streams/",
    "tests/test_promises.py",
    "tests/test_docs.py",
    "tests/web/console/test_accessibility.py",
    "tests/classifiers/test_training.py",
)
# For a module whose tests need not run on each ledger.
SQLITE_ONLY = pytest.mark.parametrize("any_gate", ["sqlite"], indirect=True)


def pytest_addoption(parser):
    parser.addoption(
        "--fast",
        action="store_true",
        help="only the rules and use cases, with a fake embedder and no servers",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out by --fast; follows from a test's folder and fixtures")


def pytest_ignore_collect(collection_path, config):
    """Spare --fast the imports of folders that have nothing for it."""
    is_folder = collection_path.is_dir() and collection_path.parent == config.rootpath / "tests"
    return (
        True if config.getoption("fast") and is_folder and collection_path.name not in FAST_FOLDERS else None
    )


@pytest.hookimpl(tryfirst=True)  # Before -m and xdist read the marks.
def pytest_collection_modifyitems(config, items):
    for item in items:
        module = item.nodeid.partition("::")[0]
        if (
            _folder(item) not in FAST_FOLDERS
            or module.startswith(LONGEST)
            or REAL_PARTS.intersection(item.fixturenames)
        ):
            item.add_marker("slow")
        if config.pluginmanager.hasplugin("xdist"):
            # A module's fixtures are set up once, and only one process starts the shared broker.
            item.add_marker(
                pytest.mark.xdist_group("kafka" if BROKERS.intersection(item.fixturenames) else module)
            )
    items.sort(key=lambda item: not item.nodeid.startswith(LONGEST))
    if config.getoption("fast"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def _folder(item):
    return item.nodeid.removeprefix("tests/").partition("/")[0]
