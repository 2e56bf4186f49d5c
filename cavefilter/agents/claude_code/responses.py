from cavefilter.agents.claude_code.tools import *  # noqa
