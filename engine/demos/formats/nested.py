"""Converts Arrow columns of nested lists to rows of numbers."""

from typing import Any

from engine.data.transitions import Array
from engine.demos.limits import unpacking
from engine.errors import InputError


def arrow_rows(name: str, values: Any) -> Array:
    """[rows, size], from an Arrow array with a number or equally long lists in each row."""
    import pyarrow as pa
    import pyarrow.compute as pc

    with unpacking(f"Its column {name}"):
        rows = len(values)
        values = getattr(values, "storage", values)  # Hugging Face's arrays wrap their lists.
        while pa.types.is_nested(values.type) and not pa.types.is_struct(values.type):
            if len(pc.unique(pc.list_value_length(values))) > 1:
                raise InputError(f"The rows of its column {name} differ in length.")
            values = values.flatten()
        numbers = values.to_numpy(zero_copy_only=False)
        if numbers.dtype.kind not in "biuf":
            raise InputError(f"Its column {name} must be numbers, but holds {values.type}.")
        return numbers.reshape(rows, -1)
