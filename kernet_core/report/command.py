"""The `kernet` commands that repeat what was done in the dashboard."""

import json
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from kernet_core.analysis.design import Design
from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.groups.linkage import SETTLED
from kernet_core.analysis.horizons import horizons_text
from kernet_core.data.examples.catalogue import EXAMPLES
from kernet_core.data.features.screening import screen
from kernet_core.data.outcome.cohort import Cohort
from kernet_core.phrases import texts

if TYPE_CHECKING:
    from kernet_core.analysis.accuracy.validation import Validation

MODEL_NAME = "model.kernet"
# PowerShell reads a bare 0.10 or 1kb as a number, and splits a dashed word at a dot or colon.
_BARE = re.compile(r"--[a-z-]+|[1-9]\d{0,8}|0|(?![\d.-])[\w./:=-]+", re.ASCII)
_SPECIAL_IN_QUOTES = re.compile(r'["“”„$`\\!]|%.*%')


def fit_command(design: Design, groups: Groups, horizons: Iterable[float]) -> str:
    is_update = groups.grouping.carried_over
    grouping = {
        "linkage": groups.linkage != SETTLED and groups.linkage,
        "groups": groups.n_groups,
    }
    options = cohort_options(design.cohort) | _feature_options(design, name_all=is_update)
    options |= {
        "seed": design.seed,
        "set": [
            f"{name}={value if isinstance(value, str) else json.dumps(value)}"
            for name, value in changed_settings(groups).items()
        ],
        "hold_out": design.hold_out,
        "split": design.split_column,
        **({"update": "earlier.kernet"} if is_update else grouping),
        "name": [] if groups.has_default_names else groups.names,
        "at": horizons_text(horizons),
        "output": MODEL_NAME,
        "report": "report.html",
    }
    return command_line(["fit", file_argument(design.cohort.table.name)], options)


def validate_command(validation: "Validation", horizons: Iterable[float]) -> str:
    cohort, accuracy = validation.cohort, validation.accuracy
    options = cohort_options(cohort) | {
        **validation.matching,
        "drop": [name for name in cohort.definition.declined if name in cohort.frame],
        "at": horizons_text(horizons),
        "compare": accuracy.compared,
        "by": accuracy.subgroup_column,
        "report": "validation.html",
    }
    return command_line(["validate", MODEL_NAME, file_argument(cohort.table.name)], options)


def changed_settings(groups: Groups) -> dict[str, Any]:
    """The model's parameters that differ from the defaults, apart from the seed."""
    defaults, settings = type(groups.model)().get_params(), groups.model.get_params(deep=False)
    changed = {name: value for name, value in settings.items() if value != defaults[name]}
    return {name: value for name, value in changed.items() if name != "random_state"}


def file_argument(table_name: str) -> str:
    """What the command line calls this table."""
    examples = {example.title: f"example:{name}" for name, example in EXAMPLES.items()}
    return examples.get(table_name, table_name)


def cohort_options(cohort: Cohort) -> dict[str, Any]:
    return cohort.definition.as_options() | cohort.table.options.as_options()


def command_line(words: list[str], options: Mapping[str, Any]) -> str:
    """For a POSIX shell. An option's value is a text, a number, several of them, or True."""
    # A file name that starts with a dash would be read as an option.
    words = ["kernet", *(f"./{word}" if word.startswith("-") else word for word in words)]
    for name, values in options.items():
        option = f"--{name.replace('_', '-')}"
        if isinstance(values, bool):
            words += [option] * values
        else:
            words += [word for value in texts(values) for word in (option, value)]
    return " ".join(_quoted(word, shlex.quote) for word in words)


def spellings(command: str) -> dict[str, str]:
    """The command for each shell. Nearly always one spelling serves all, and has no heading."""
    words = shlex.split(command)
    spelled = {
        shell: " ".join(_quoted(word, quote) for word in words)
        for shell, quote in (
            ("macOS and Linux", shlex.quote),
            ("PowerShell", _for_powershell),
            ("Command Prompt", _for_command_prompt),
        )
    }
    return spelled if len(set(spelled.values())) > 1 else {"": command}


def _feature_options(design: Design, name_all: bool) -> dict[str, list[str]]:
    """Where the features differ from screening's. An update would take its earlier model's."""
    cohort, definition = design.cohort, design.cohort.definition
    screened, used = screen(cohort), set(design.selection.features)
    named = [
        name
        for name in cohort.frame
        if name not in (*definition.sources, definition.id)
        and (name_all or name in definition.declined or (name in used) == (name in screened))
    ]
    return {
        "keep": [name for name in named if name in used],
        "drop": [name for name in named if name not in used],
    }


def _quoted(word: str, quote: Callable[[str], str]) -> str:
    if _BARE.fullmatch(word):
        return word
    return quote(word) if _SPECIAL_IN_QUOTES.search(word) else f'"{word}"'


def _for_powershell(word: str) -> str:
    return "'{}'".format(re.sub("['‘’‚‛]", r"\g<0>\g<0>", word))


def _for_command_prompt(word: str) -> str:
    """Quoted as the program reads it, then with a caret before all that the shell acts on."""
    inner = re.sub(r'(\\*)("|$)', lambda found: 2 * found[1] + '\\"' * len(found[2]), word)
    return re.sub(r'[()%!^"<>&|]', r"^\g<0>", f'"{inner}"')
