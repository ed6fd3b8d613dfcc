"""numba's `njit`, put off until it pays: importing it and loading a cached loop take 0.4 s."""

import sys
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any


class _Deferred:
    """Other compiled loops may call it, for it has the attributes of numba's dispatcher."""

    def __init__(self, function: Callable[..., Any], *, interpreted: int, **options: Any) -> None:
        self._function, self._interpreted, self._options = function, interpreted, options

    @cached_property
    def _compiled(self) -> Any:
        import numba

        return numba.njit(**self._options)(self._function)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._compiled, name)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if self._interpreted > 0 and "numba" not in sys.modules:
            self._interpreted -= arguments[0].size
            if self._interpreted >= 0:
                return self._function(*arguments, **named)
        return self._compiled(*arguments, **named)


def njit(*, interpreted: int = 0, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function at its first call.

    Args:
        interpreted: Python runs it instead, until its first arguments have had so many elements.
    """
    return partial(_Deferred, interpreted=interpreted, **options)
