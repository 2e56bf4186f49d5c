"""The facts behind the mod's two savings that need no filter, for the mod and for reports."""

# Rarely used tools, with the o200k tokens that each definition takes in Claude Code 2.1.358.
DEFERRED_TOOLS = {
    "ListAgents": 468,
    "ReportFindings": 651,
    "ScheduleWakeup": 1104,
    "Workflow": 1374,
}
# What naming one of them as loadable adds to every request.
TOKENS_PER_NAME = 3
# About what a ToolSearch call and its result add, apart from the definition that they load.
TOOL_SEARCH_TOKENS = 60
# A tool that the user's conversations have called within this time stays loaded.
LATELY_DAYS = 14

# Added to the description of the Read tool.
READ_SENTENCE = (
    "In a long result only the first and every tenth line may be numbered; "
    "the others are the file's exact text, with no prefix."
)
READ_SENTENCE_TOKENS = 30
_LARGE_FAMILIES = ("fable", "mythos", "opus", "sonnet")


def is_small_model(model: str) -> bool:
    """Whether its Reads keep every line number. A model that is not known to be large does."""
    return not any(family in model.lower() for family in _LARGE_FAMILIES)
