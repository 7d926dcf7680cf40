"""How a record of results shows at a prompt: six figures, and long arrays by their shape alone."""

import dataclasses
import textwrap
from collections.abc import Mapping
from enum import Enum
from typing import Any

import numpy as np

# An array with more entries than a 5 by 5 matrix shows only its shape.
_MOST_ENTRIES = 25
_LINE_LENGTH = 100


def fields_repr(self: Any) -> str:
    """Serve as the ``__repr__`` of a dataclass or a named tuple."""
    if dataclasses.is_dataclass(self):
        names = [field.name for field in dataclasses.fields(self) if field.repr]
    else:
        names = self._fields
    return described(self, **{name: getattr(self, name) for name in names})


def described(thing: object, /, **values: object) -> str:
    """Write the kind of a thing with some values: on one line if they fit, else one to a line."""
    kind = type(thing).__name__
    parts = [f"{name}={_short(value)}" for name, value in values.items()]
    line = f"{kind}({', '.join(parts)})"
    if len(line) <= _LINE_LENGTH and "\n" not in line:
        return line
    return f"{kind}(\n" + textwrap.indent(",\n".join(parts), "  ") + ",\n)"


def _short(value: object) -> str:
    if isinstance(value, np.ndarray | np.generic):
        if value.size > _MOST_ENTRIES:
            return f"<array of shape {value.shape}>"
        value = value.tolist()
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, float | complex):
        return f"{value + 0.0:.6g}"  # adding zero clears the sign of −0
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_short(key)}: {_short(x)}" for key, x in value.items()) + "}"
    if isinstance(value, list | tuple) and not hasattr(value, "_fields"):
        return f"[{', '.join(map(_short, value))}]"
    return repr(value)
