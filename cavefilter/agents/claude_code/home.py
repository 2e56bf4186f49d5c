from cavefilter.agents.claude_code import *  # noqa
