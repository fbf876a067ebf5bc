"""Column names: finding the one that the user means, and the words that a name is made of."""

import difflib
import re

import pandas as pd

from kernet_core.errors import KernetError
from kernet_core.phrases import quoted_list

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_IDENTIFIER = re.compile(
    r"\b(id|uuid|guid|mrn|identifier|barcode|rownames?|unnamed \d+)\b"
    r"|\b(u?subj|pat|patient|p|case|cust|customer|user|record|member|account|sample)"
    r"(id| (no|nr|num|number|key))$"
    r"|^(row|index|obs|subject|patient|case|customer|account|record|no|nr|seqn|patno)$"
)
_CODE = re.compile(
    r"code|zip|\b(plz|cp|cep|fips|icd|sku|site|cent(re|er)|region|district|county|state|ward"
    r"|branch|store|phone)\b|(nummer|\b(no|nr|key))$"
)
_AFTERMATH = re.compile(
    r"dead|death|\b(died|deceased|vital status|alive|churn(ed)?|cancell?(ed|ation)|relapsed?"
    r"|recurrence|recurred|progression|censor(ed)?|cnsr|outcome|event|follow ?up|fu|survival"
    r"|os|pfs|dfs|rfs|dss|efs|dfi|pfi|[a-z]{0,2}time)\b"
)
_ACCUMULATED = re.compile(
    r"\b(total|cum(ulative)?|lifetime|ltv|tenure|duration|to date|so far"
    r"|payments|invoices|renewals|orders|visits|logins|sessions|cycles)\b"
)
_BEFOREHAND = re.compile(
    r"\b(prior|previous|past|history|family|baseline|score|risk|predicted|expected|estimated?)\b"
)


def find_column(frame: pd.DataFrame, name: str, error: type[KernetError]) -> str:
    """The column called `name`, or the only one that differs from it in case or punctuation."""
    if name in frame.columns:
        return name
    columns = [str(column) for column in frame.columns]
    alike = [column for column in columns if _plain(column) == _plain(name)]
    if len(alike) == 1:
        return alike[0]
    close = alike or difflib.get_close_matches(name, columns)
    advice = f"Did you mean {quoted_list(close)}?" if close else f"It has {quoted_list(columns)}."
    raise error(f"The file has no column '{name}'. {advice}")


def name_words(name: str) -> str:
    """A name as lower-case words: "os months" for OS_MONTHS, "customer id" for customerID."""
    return " ".join(_WORD.findall(name)).lower()


def named_like_id(name: str) -> bool:
    return bool(_IDENTIFIER.search(name_words(name)))


def named_like_code(name: str) -> bool:
    return named_like_id(name) or bool(_CODE.search(name_words(name)))


def named_like_aftermath(name: str) -> bool:
    """Whether a name speaks of an outcome, and not of a forecast or history of one."""
    words = name_words(name)
    return bool(_AFTERMATH.search(words)) and not _BEFOREHAND.search(words)


def named_like_total(name: str) -> bool:
    return bool(_ACCUMULATED.search(name_words(name)))


def _plain(name: str) -> str:
    return re.sub(r"[\s_.]", "", name).casefold()
