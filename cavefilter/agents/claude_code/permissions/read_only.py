from cavefilter.agents.claude_code.permissions.rewriting import *  # noqa
