"""Which tests are marked `slow`, and so are left out by `make test-quick`.

A test is slow if it starts a process of its own, runs random histories, or needs PostgreSQL,
PyTorch or a served tree of the example tickets. That is read from its name, its code and its
fixtures, so a new test needs no marker. The one server that a session shares costs little.
"""

import inspect
from functools import cache

SLOW_FIXTURES = {"postgres", "postgres_server", "tiny_model_files", "tickets"}
# Parameters for which a fixture asks for one of those as it runs.
SLOW_PARAMETERS = ("postgresql", "postgres_server")
SLOW_NAMES = {
    *("subprocess", "Process", "sync_playwright", "Marionette"),
    *("torch", "sentence_transformers"),
}


def is_slow(test):
    parameters = test.callspec.params.values() if hasattr(test, "callspec") else ()
    fixtures = [found[-1] for found in test._fixtureinfo.name2fixturedefs.values()]
    return (
        "any_history" in test.nodeid
        or not SLOW_FIXTURES.isdisjoint(test.fixturenames)
        or any(isinstance(each, str) and each in SLOW_PARAMETERS for each in parameters)
        or _uses_slow_name(test.function)
        or any(_uses_slow_name(each.func) for each in fixtures if each.scope != "session")
    )


@cache
def _uses_slow_name(function):
    """In the function, or in any function or class of the tests that it leads to."""
    reached = [function]
    for helper in reached:
        if inspect.isclass(helper):
            used = vars(helper).values()
        elif inspect.isfunction(helper := inspect.unwrap(helper)):
            if SLOW_NAMES & (names := _names_in(helper.__code__)):
                return True
            used = map(helper.__globals__.get, names)
        else:
            continue
        reached += [each for each in used if _is_test_helper(each) and each not in reached]
    return False


def _names_in(code):
    inner = (_names_in(each) for each in code.co_consts if inspect.iscode(each))
    return set(code.co_names).union(*inner)


def _is_test_helper(value):
    is_code = inspect.isfunction(value) or inspect.isclass(value)
    return is_code and value.__module__.startswith("tests.")
