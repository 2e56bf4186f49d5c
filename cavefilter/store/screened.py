from cavefilter.store import contexts

STEM, is_allowed = contexts.SCREENED_STEM, contexts.is_screened


def allow(_: str, context: contexts.Context, turn: str) -> None:
    context.allow_screening(turn)


def new_calls(context: contexts.Context) -> list[str]:
    return contexts.screened_calls(context.state)
