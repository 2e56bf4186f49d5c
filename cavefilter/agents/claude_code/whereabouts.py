from cavefilter.agents.claude_code.transcript_paths import *  # noqa
