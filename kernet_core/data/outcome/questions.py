"""What a table leaves unclear, put as one question with the options that answer it."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from kernet_core.errors import OutcomeError
from kernet_core.phrases import texts


@dataclass(frozen=True)
class Answer:
    """`options` are keywords of `kc.study`, which are the command line's options."""

    label: str
    options: Mapping[str, str | tuple[str, ...]]

    @classmethod
    def no(cls, column: str, label: str = "No, leave it out") -> "Answer":
        return cls(label, {"drop": column})

    @classmethod
    def giving(cls, role: str, column: str) -> tuple["Answer", ...]:
        """The answers to whether a column has this role."""
        yes = cls(f"Yes, that is the {role}", {role: column})
        return yes, cls("No, it is a feature", {"keep": column}), cls.no(column)

    @property
    def arguments(self) -> str:
        return shlex.join(
            word
            for name, values in self.options.items()
            for value in texts(values)
            for word in (f"--{name.replace('_', '-')}", value)
        )


@dataclass(eq=False)
class Question(OutcomeError):
    """Raised where going on would mean guessing at what a row or a value is.

    `text` names no option, so a page can show it. The first answer is suggested, if any is.
    `follow_up` shows a few people as that answer reads them: a row per stretch of follow-up, with
    the columns person, entry, time and ended.
    """

    column: str
    text: str
    answers: tuple[Answer, ...]
    suggests: bool = True
    follow_up: pd.DataFrame | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return "\n".join([self.text, *(f"  {a.label}: {a.arguments}" for a in self.answers)])
