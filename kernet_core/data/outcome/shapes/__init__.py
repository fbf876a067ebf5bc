"""Signs that a table is not a row per person followed from time zero, each put as a question."""

from kernet_core.data.outcome.records import Records
from kernet_core.data.outcome.shapes.counts import count_question
from kernet_core.data.outcome.shapes.glimpse import Glimpse
from kernet_core.data.outcome.shapes.late_entry import entry_question, purge_question
from kernet_core.data.outcome.shapes.repeated import repeat_remarks, repeats_question


def check_shape(records: Records) -> list[str]:
    """Raise the first question that the table begs, or give the caveats that call for none."""
    if not (glimpse := Glimpse.of(records)).rows.size:
        return []
    for find in (repeats_question, entry_question, count_question, purge_question):
        if question := find(glimpse):
            raise question
    return repeat_remarks(glimpse)
