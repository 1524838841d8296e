"""An array that grows at its end."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray


class Column:
    def __init__(self, dtype: DTypeLike, width: int | None = None) -> None:
        self._room: NDArray[Any] = np.zeros((1,) if width is None else (1, width), dtype)
        self.values = self._room[:1]

    def grow_to(self, length: int) -> None:
        """New entries are zero."""
        if length > len(self._room):
            room = np.zeros((length + length // 4, *self._room.shape[1:]), self._room.dtype)
            room[: len(self.values)] = self.values
            self._room = room
        self.values = self._room[:length]

    def extend(self, values: ArrayLike) -> None:
        start, added = len(self.values), np.asarray(values)
        self.grow_to(start + len(added))
        self.values[start:] = added
