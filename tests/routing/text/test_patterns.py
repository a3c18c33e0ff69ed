import importlib
import pkgutil
import re

import pytest

from topictree.routing import text
from topictree.routing.text.patterns import pattern


def test_a_pattern_is_compiled_when_it_is_first_used_and_keeps_its_flags():
    broken = pattern("(")
    assert pattern("card", re.IGNORECASE).findall("Card, card") == ["Card", "card"]
    with pytest.raises(re.error):
        broken.search("")


def test_every_pattern_of_cleaning_compiles():
    names = (module.name for module in pkgutil.iter_modules(text.__path__, f"{text.__name__}."))
    values = [value for name in names for value in vars(importlib.import_module(name)).values()]
    patterns = [value for value in values if type(value) is type(pattern(""))]
    assert patterns
    assert all(each.pattern for each in patterns)
