from cavefilter.agents.claude_code.user_hooks import *  # noqa
