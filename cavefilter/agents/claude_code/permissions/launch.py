from cavefilter.agents.claude_code.permissions.sources import *  # noqa
from cavefilter.agents.claude_code.permissions.sources import (
    launch_flags as flags,
    parse_flags as parse,
)  # noqa
