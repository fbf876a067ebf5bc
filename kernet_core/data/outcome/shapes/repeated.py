"""What it means when rows share an ID: a history, several endpoints, copies, or just that."""

from kernet_core.data.outcome.definition import SEPARATE
from kernet_core.data.outcome.questions import Answer, Question
from kernet_core.data.outcome.shapes.endpoints import named_endpoints, stacked_endpoints
from kernet_core.data.outcome.shapes.glimpse import PERSON_NAME, Glimpse, Sharing
from kernet_core.data.outcome.shapes.histories import history_question, visits_without_entry


def repeats_question(glimpse: Glimpse) -> Question | None:
    definition = glimpse.records.definition
    if definition.repeats == SEPARATE:
        return None
    if (question := named_endpoints(glimpse)) or definition.repeats:
        return question or (visits_without_entry(glimpse) if definition.is_history else None)
    for shared in glimpse.sharing:
        question = (
            stacked_endpoints(glimpse, shared, by_name=True)
            or history_question(glimpse, shared)
            # A history's numbered rows are in order of time too, so this comes after.
            or stacked_endpoints(glimpse, shared, by_name=False)
            or _copies(glimpse, shared)
        )
        if question:
            return question
    return None


def repeat_remarks(glimpse: Glimpse) -> list[str]:
    if glimpse.records.definition.id:
        return []
    return [
        f"Some rows share a '{shared.column}', and each counts as another person. If they are one "
        "person's, choose that column as the ID, or the intervals and scores will flatter."
        for shared in glimpse.sharing
        if shared.named and PERSON_NAME.search(glimpse.words[shared.column])
    ][:1]


def _copies(glimpse: Glimpse, shared: Sharing) -> Question | None:
    given, name = glimpse.records.given, shared.column
    columns = [c[shared.rows] for c in (given.time, given.cause, given.start) if c is not None]
    if glimpse.records.definition.id or not glimpse.agree(shared, *columns):
        return None
    if not (shared.named or glimpse.share_features(shared)):
        return None
    rows = shared.rows[shared.courses(columns[0]).rows][:8]
    names = [f"{who} ({n + 1})" for n, who in enumerate(glimpse.ids(shared, rows))]
    return Question(
        name,
        f"Rows that share a '{name}' also share their outcome, so some people would be counted "
        "several times. Are they the same person?",
        (Answer("Yes, count each once", {"id": name}), Answer.no(name, "No, count every row")),
        follow_up=glimpse.picture(rows, names, 0.0),
    )
