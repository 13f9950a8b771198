"""What one cell says: a name, or a number as people write it."""

import json
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

# A number that the file stores as a number stays one, so it is never in doubt. An empty cell is "".
Cell = str | int | float
Row = Sequence[Cell]

# The header and the decimal mark are judged from this many rows.
SAMPLE_ROWS = 200
MARKS = (".", ",")

# Arrow gives a column one type. Where stored numbers and text share one, this non-character marks the numbers.
_STORED = "\uffff"
_STORED_NUMBER = re.compile(rf"{_STORED}(-?(inf|\d+(\.\d+)?(e[-+]\d+)?))")
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
# How reports write a count of none.
NOTHING = ("", "-", "--", "–", "—")
_MISSING = {"na", "n/a", "nan", "null", "none", *NOTHING}
# What a spreadsheet shows for a formula that failed: #N/A, #DIV/0!, #NAME?, Err:502, and translations such as #WERT!.
_FAILED_FORMULA = re.compile(r"#(N/[ADB]|NV|GETTING_DATA|[¡¿]?[^\W\d][\w/]*[!?])|Err:5\d\d")
DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d|\d\d?:\d\d")
_TO_ASCII = str.maketrans("０１２３４５６７８９．，％－−", "0123456789.,%--")
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₪₺]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł)"
_NUMBER = re.compile(
    rf"(?P<sign>[-+]?)\s*(?P<before>{_CURRENCY})?\s*(?P<late_sign>-?)(?P<digits>[\d.,](?:[\d.,'’\s]*[\d.,])?)"
    rf"(?:[eE](?P<exponent>[-+]?\d{{1,4}}))?\s*(?:(?P<percent>%)|(?P<after>{_CURRENCY}))?"
)
_DIGITS = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:[{group}'’\s]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:[{mark}](\d*))?")
    for mark, group in (".,", ",.")
}
# A spreadsheet runs text that starts like this as a formula, unless an apostrophe comes first.
FORMULA = re.compile(r"'*\s*[-=+@]")


def as_cell(value: Any) -> Cell:
    """A value from any format as a cell. Lists and objects become JSON text."""
    if isinstance(value, str):
        text = value.strip()
        if text.startswith(_STORED) and (stored := _STORED_NUMBER.fullmatch(text)):
            return float(stored[1])
        return text
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return value if value == value else ""
    if isinstance(value, list | dict):
        return json.dumps(value, default=str)
    if isinstance(value, bytes):  # a name, or else a key such as a UUID
        text = value.decode(errors="replace")
        return text.strip() if text.isprintable() and "\ufffd" not in text else value.hex()
    return "" if value is None else str(value)


def as_text(cell: Cell) -> str:
    """A cell as text from which `as_cell` gives the same value, whatever the decimal mark."""
    text = cell if isinstance(cell, str) else label(cell)
    return _STORED + text if isinstance(cell, float) and not text.lstrip("-").isdecimal() else text


def label(cell: Cell) -> str:
    """A cell as a name, without the apostrophe that kept it from being a formula."""
    if isinstance(cell, str):
        return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell
    return str(cell).removesuffix(".0")


def normal(text: str) -> str:
    """One spelling for text that looks the same."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def is_missing(cell: Cell) -> bool:
    """Whether a cell in a column of numbers says that there is no number."""
    return isinstance(cell, str) and cell.lower() in _MISSING


def is_word(cell: Cell) -> bool:
    """Whether a cell holds something other than a number or a date."""
    return not (possible_marks(cell) or is_missing(cell) or DATE.match(str(cell)))


def is_failed_formula(cell: Cell) -> bool:
    """Whether the cell holds a spreadsheet's error value. Those are in capitals, unlike a hashtag such as #Sale!."""
    return isinstance(cell, str) and bool(_FAILED_FORMULA.fullmatch(cell)) and (cell.isupper() or cell[0] != "#")


def number(cell: Cell, mark: str) -> float:
    """The cell's value when `mark` is the decimal mark, or NaN."""
    if not isinstance(cell, str):
        return cell
    if cell.isdecimal():
        return float(cell)
    if cell.lower() in _WORDS:
        return _WORDS[cell.lower()]
    if cell.startswith("(") and cell.endswith(")"):  # an accountant's minus sign
        cell = "-" + cell[1:-1].strip()
    parts = _NUMBER.fullmatch(cell.removeprefix("'").translate(_TO_ASCII))
    digits = parts and _DIGITS[mark].fullmatch(parts["digits"])
    if not parts or not digits or not any(digits.groups()) or (parts["sign"] and parts["late_sign"]):
        return math.nan
    # Moving the exponent, where dividing would round, makes 4.1% the very same float as 0.041.
    exponent = int(parts["exponent"] or 0) - (2 if parts["percent"] else 0)
    whole = re.sub(r"\D", "", digits[1])
    return float(f"{parts['sign']}{parts['late_sign']}{whole}.{digits[2] or ''}e{exponent}")


def unit(cell: Cell) -> str:
    """The per cent or currency sign on a number, or ""."""
    parts = _NUMBER.fullmatch(cell) if isinstance(cell, str) else None
    return (parts["percent"] or parts["before"] or parts["after"] or "") if parts else ""


def possible_marks(cell: Cell) -> list[str]:
    """The decimal marks with which the cell is a number."""
    return [mark for mark in MARKS if not math.isnan(number(cell, mark))]
