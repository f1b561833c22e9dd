"""A table as a DataFrame."""

from scopeline._model.table import Table
from scopeline._optional import needing

with needing("pandas", "to_pandas()"):
    import pandas as pd

# Nullable, so that what was not measured is NA and integers stay exact. Text stays Python's own:
# pandas' string type refuses lone surrogates.
_DTYPES: dict[object, str] = {int: "Int64", float: "Float64", str: "object", tuple: "object"}


def as_pandas(table: Table) -> pd.DataFrame:
    flat = table.flattened()
    rows = list(flat.rows)
    return pd.DataFrame(
        {
            key: pd.Series([row[key] for row in rows], dtype=_DTYPES[kind])
            for key, kind in flat.columns.items()
        }
    )
