from cavefilter.agents.claude_code.transcripts import metered_of as metered_of
