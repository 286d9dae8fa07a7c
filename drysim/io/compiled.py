"""numba's compiler, with a disk cache that may be damaged, full or read-only."""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile


class _CheckedFiles(IndexDataCacheFile):
    """Damaged machine code would crash the process, so each entry carries a checksum."""

    def save(self, key: Any, data: Any) -> None:
        content = self._dump(data)
        with suppress(OSError):
            super().save(key, (zlib.crc32(content), content))

    def load(self, key: Any) -> Any:
        try:
            if entry := super().load(key):
                return pickle.loads(entry[1]) if zlib.crc32(entry[1]) == entry[0] else None
        except Exception:  # Unpickling has no one error for damage.
            with suppress(OSError):
                Path(self._index_path).unlink()
        return None


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit(cache=True, **options)`, which compiles anew where that would fail."""

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher: Any = numba.njit(**options)(function)
        with suppress(RuntimeError):  # There is no folder to write to.
            cache: Any = FunctionCache(function)
            cache._cache_file.__class__ = _CheckedFiles
            dispatcher._cache = cache
        return dispatcher

    return decorate
