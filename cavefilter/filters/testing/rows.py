from cavefilter.filters.base import Row

ROWS: tuple[Row, ...] = ()
