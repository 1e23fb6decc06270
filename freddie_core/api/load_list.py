from typing import Any

from freddie_core.api.arguments import ListLike, is_frame
from freddie_core.api.calls import api_call
from freddie_core.api.listed import ListOnlyOptions, listed
from freddie_core.io.writing import listed_table


@api_call
def load_list(path: ListLike, *, options: ListOnlyOptions) -> Any:
    """Any list as a DataFrame, with a row for each crossing or passage: polars, unless pandas was given.

    It has `start`, `stop`, `boundary`, `direction`, `flags`, `planet`, positions in km if the list has any, and the
    list's other columns.
    """
    table = listed_table(listed(path, options, options.boundary))
    return table.to_pandas() if is_frame(path) and not isinstance(path, type(table)) else table
