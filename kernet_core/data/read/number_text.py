"""Numbers as people write them: 1,234.5 or 1.234,5 or 1 234,5, with a currency or a unit."""

import re
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kernet_core.arrays import Bools, Floats

_SIGNS = "€£¥₹₩₽₺"
CURRENCY = (
    rf"[A-Z]{{0,2}}\$|[{_SIGNS}]|(?:kr\.?|Rs\.?) "
    r"|(?:USD|EUR|GBP|CHF|CAD|AUD|JPY|INR|SEK|NOK|DKK|PLN|CZK|BRL|MXN|CNY|ZAR) "
)
_DIGITS = r"[.,]?\d(?:[\d.,' ]*\d)?\.?(?:[eE][-+]?\d+)?"
# A unit that touches its number must be a known one, so that 3a and 1001B stay text.
_TIME = "days?|wks?|weeks?|mos?|months?|yrs?|years?|hrs?"
_UNIT = rf" ?(?:[%${_SIGNS}]|[kmµ]?g|[cm]m|m[lL]|°[CF]|{_TIME})| \pL[\pL/²%]*"
_DRESSED = (
    rf"^(?P<sign>[-+(]?)(?P<currency>(?:{CURRENCY})?) ?(?P<minus>-?)"
    rf"(?P<digits>{_DIGITS})(?P<unit>(?:{_UNIT})?)\)?$"
)
_DAYS_AND_CLOCK = (
    r"^(?P<days>-?\d{1,7}) days?,? \+?"
    r"(?P<hours>\d\d?):(?P<minutes>\d\d):(?P<seconds>\d\d(?:\.\d+)?)$"
)
_LOOKALIKES = str.maketrans("０１２３４５６７８９．−’\u00a0\u202f\u2009", "0123456789.-'   ")
_OTHER_MARK = {".": ",", ",": "."}
_GLANCE = 200
# A mark that is not followed by just three digits is no thousands mark.
_PROOF = re.compile(r"-?\d+([.,])(?:\d\d?|\d{4,})|-?(?:0|\d{4,})([.,])\d+")


def matches(values: pa.Array, pattern: str) -> Bools:
    return as_mask(pc.match_substring_regex(values, pattern))


def as_mask(flags: pa.Array) -> Bools:
    return (flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False)


def try_cast(values: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The values as `kind`, if they all are. Failing is slow, so a few are tried first."""
    try:
        if len(values) > 5 * _GLANCE:
            values[:_GLANCE].cast(kind)
        return values.cast(kind)
    except pa.ArrowInvalid:
        return None


class NumberText:
    """Text (null where blank) read as numbers under either decimal mark. NaN where it is none."""

    def __init__(self, values: pa.Array) -> None:
        self._values = values
        self._readings: dict[str, Floats] = {}
        self._plain: dict[str, Floats | None] = {}

    def plain(self, decimal: str) -> Floats | None:
        """The numbers, if every value is just digits and this decimal mark. The fast way."""
        if decimal not in self._plain:
            bare = decimal == "," and self.plain(".") is not None and not _holds(self._values, b".")
            self._plain[decimal] = self._plain["."] if bare else _cast(self._values, decimal)
        return self._plain[decimal]

    def read(self, decimal: str | None) -> Floats:
        """`decimal` settles only the likes of 1,234. Without it they are NaN."""
        numbers = self._under(decimal or ".")
        if decimal and np.isnan(numbers).sum() == self._values.null_count:
            return numbers
        other = self._under(_OTHER_MARK[decimal or "."])
        numbers = np.where(np.isnan(numbers), other, numbers)
        return numbers if decimal else np.where(self.two_ways, np.nan, numbers)

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that some value can only be read with."""
        glimpse = filter(None, self._values[:20].to_pylist())
        proof = next(filter(None, map(_PROOF.fullmatch, glimpse)), None)
        if proof and self.plain(mark := proof[1] or proof[2]) is not None:
            return {mark}
        point, comma = ~np.isnan(self._under(".")), ~np.isnan(self._under(","))
        return {mark for mark, only in ((".", point > comma), (",", comma > point)) if only.any()}

    @property
    def units(self) -> pa.Array | None:
        """Each value's currency or unit ("" for none), or None when no value has one."""
        return self._undressed[1]

    @cached_property
    def two_ways(self) -> Bools:
        """The likes of 1,234, which each decimal mark reads in its own way."""
        return np.abs(self._under(".") - self._under(",")) > 0

    def _under(self, decimal: str) -> Floats:
        if decimal not in self._readings:
            numbers = self.plain(decimal)
            self._readings[decimal] = (
                _grouped(self._undressed[0], decimal) if numbers is None else numbers
            )
        return self._readings[decimal]

    @cached_property
    def _undressed(self) -> tuple[pa.Array, pa.Array | None]:
        values = self._values
        if self.plain(".") is not None or self.plain(",") is not None:
            return values, None
        if pc.all(pc.string_is_ascii(values)).as_py() is False:
            odd = matches(values, f"[{''.join(map(chr, _LOOKALIKES))}]")
            plain = [value.translate(_LOOKALIKES) for value in values.filter(odd).to_pylist()]
            values = pc.replace_with_mask(values, odd, pa.array(plain, values.type))
        values = _without_clocks(values)
        numeric = matches(values, _DRESSED)
        values = pc.if_else(numeric, values, None)
        dressed = numeric & ~matches(values, rf"^[-+]?{_DIGITS}$")
        if not dressed.any():
            return values, None
        sign, currency, minus, digits, unit = pc.extract_regex(
            values.filter(dressed), _DRESSED
        ).flatten()
        negative = pc.or_(pc.is_in(sign, pa.array(["-", "("])), pc.equal(minus, "-"))
        signed = pc.binary_join_element_wise(pc.if_else(negative, "-", ""), digits, "")
        # "1 year" and "2 years" share a unit.
        unit = pc.replace_substring_regex(unit, r"(\pL\pL)s$", r"\1")
        named = pc.utf8_trim_whitespace(pc.binary_join_element_wise(currency, unit, ""))
        units = pc.replace_with_mask(pa.repeat("", len(values)), dressed, named)
        return pc.replace_with_mask(values, dressed, signed), units


def _without_clocks(values: pa.Array) -> pa.Array:
    """'3 days 12:00:00', as pandas and PostgreSQL write a duration, becomes '3.5 days'."""
    if not _holds(values, b" day") or not (timed := matches(values, _DAYS_AND_CLOCK)).any():
        return values
    parts = pc.extract_regex(values.filter(timed), _DAYS_AND_CLOCK).flatten()
    days, hours, minutes, seconds = (part.cast(pa.float64()).to_numpy() for part in parts)
    # With an exponent, the number reads the same under either decimal mark.
    billionths = (1e9 * (days + (hours + (minutes + seconds / 60) / 60) / 24)).round().astype(int)
    text = pc.binary_join_element_wise(pa.array(billionths).cast(pa.string()), "e-9 days", "")
    return pc.replace_with_mask(values, timed, text.cast(values.type))


def _grouped(digits: pa.Array, decimal: str) -> Floats:
    """Numbers whose thousands marks, if any, are where they belong."""
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{_OTHER_MARK[decimal]}' ]\d{{3}})+"
    if decimal == ".":
        whole += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # India's lakhs and crores
    form = rf"^[-+]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?$"
    fits = matches(digits, form)
    digits = digits.filter(fits)
    for mark in (_OTHER_MARK[decimal], "'", " "):
        digits = pc.replace_substring(digits, mark, "")
    numbers = np.full(len(fits), np.nan)
    numbers[fits] = _cast(digits, decimal)
    return numbers


def _holds(text: pa.Array, letter: bytes) -> bool:
    """Whether the letter may be in any value. For a short column this beats a search by Arrow."""
    return (content := text.buffers()[2]) is not None and letter in content.to_pybytes()


def _cast(digits: pa.Array, decimal: str) -> Floats | None:
    if decimal == ",":
        if len(digits) > _GLANCE and _cast(digits[:_GLANCE], decimal) is None:
            return None
        if pc.any(pc.match_substring(digits, ".")).as_py():
            return None
        digits = pc.replace_substring(digits, ",", ".")
    if (cast := try_cast(digits, pa.float64())) is None:
        return None
    numbers = cast.to_numpy(zero_copy_only=False, writable=True)
    numbers[np.isinf(numbers)] = np.nan
    return numbers
