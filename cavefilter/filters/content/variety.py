import re

from cavefilter.filters.failures import EXIT_LABEL
from cavefilter.filters.similar import RARE, by_outcome, template

__all__ = ["BAD_EXIT", "RARE", "by_outcome", "template"]
BAD_EXIT = re.compile(rf"(?i){EXIT_LABEL}[\"=: (]{{1,4}}-?[1-9]")
