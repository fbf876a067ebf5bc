"""Errors as a page words them."""

from kernet_core.data.outcome.questions import Question


def page_text(error: object) -> str:
    """A question's answers are options of the command line, which are of no use on a page."""
    return error.text if isinstance(error, Question) else str(error)
