"""Regular expressions that are compiled when first used.

Compiling all of cleaning's takes a fifth of a short command's time, and most texts meet only a few.
"""

import re
from typing import Any, cast


class _Deferred:
    def __init__(self, source: str, flags: int) -> None:
        self._arguments = source, flags

    def __getattr__(self, name: str) -> Any:
        # Python finds the stored method from now on, and does not come here again.
        vars(self)[name] = member = getattr(re.compile(*self._arguments), name)
        return member


def pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`, for calling its methods. The functions of `re` do not take it."""
    return cast(re.Pattern[str], _Deferred(source, flags))
