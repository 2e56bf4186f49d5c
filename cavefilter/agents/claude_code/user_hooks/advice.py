from cavefilter.agents.claude_code.user_hooks import *  # noqa
from cavefilter.agents.claude_code.user_hooks import advice as lines  # noqa
