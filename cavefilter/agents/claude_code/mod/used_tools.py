from cavefilter.agents.claude_code.prompt_savings import *  # noqa
