"""Every built-in filter, in the order in which they are offered an output."""

from cavefilter.filters.content.rows import ROWS as CONTENT
from cavefilter.filters.diagnostics.rows import ROWS as DIAGNOSTICS
from cavefilter.filters.files.rows import ROWS as FILES
from cavefilter.filters.operations.rows import ROWS as OPERATIONS
from cavefilter.filters.testing.rows import ROWS as TESTING
from cavefilter.filters.vcs.rows import ROWS as VCS

TABLE = (*VCS, *TESTING, *DIAGNOSTICS, *OPERATIONS, *FILES, *CONTENT)
