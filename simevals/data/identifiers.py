"""Columns that say who or which a row is, and not what it is like: row ids, names, birth dates, account numbers.

A header alone settles nothing, since `email` may be a flag and `address` the years spent there. Each rule asks for
a header together with values that fit it, or for values that can be nothing else.
"""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api import types

from simevals.data.columns import (
    AMOUNT_HEADER,
    NUMBER_WORD,
    column_type,
    header_ending,
    header_words,
    names_a_code,
    names_a_measure,
    without_accents,
)
from simevals.data.given_names import GIVEN_NAMES
from simevals.data.records import row_keys

_MIN_IDS = 20
_UNIQUE_SHARE = 0.98
_COUNTER_SPAN = 1.5  # row numbers, with some rows removed, span less than this many times their count
_SAMPLED_VALUES = 1000
_SAMPLED_LENGTH = 300  # characters
_VARIED = 6  # fewer distinct values are categories, such as a phone's "fixed" or "mobile"
_MANY = 21  # distinct values, for signs that ordinary categories also give, as `subject` or "2 lane road" do


def _either(words: str) -> str:
    return f"({'|'.join(words.split())})"


_PERSON = _either("""
    applicant author beneficiary borrower buyer candidate cardholder child claimant client contact customer cust
    defendant doctor driver emp employee father guest holder inmate insured member mother offender officer owner parent
    participant passenger patient person physician policyholder recipient respondent reviewer sender spouse staff
    student subject subscriber suspect teacher tenant user victim voter worker
""")
_RECORD = _either("""
    account acct acc application arrest booking card case cc claim contract device docket file insurance invoice
    licence license loan national order policy record registration routing serial tax ticket transaction voter
""")
_NAME_PART = _either("first last full middle given family maiden nick sur fore user legal real screen display f l")

_NAME_HEADER = header_ending(
    f"({_PERSON}(s| s)? )?{_NAME_PART} (names?|nm)|{_PERSON}(s| s)? (names?|nm)|^name (first|last|given|family)"
    f"|^name of (the )?{_PERSON}|vorname|nachname|^nom|prenom|^nombre|apellidos?|^nome|cognome|sobrenome|^naam"
)
_POSSIBLE_NAME_HEADER = header_ending("^(first|last|middle|alias|initials)")
_BARE_NAME_HEADER = header_ending("^names?")
_PERSON_HEADER = header_ending(f"^{_PERSON}")
_BIRTH_HEADER = header_ending(
    "(d o b|date (of )?birth|birth (date|day|dt)|^birth|born( on)?|b date|b day)( (date|dt|date time|ts))?"
    "|geburts(datum|tag)|geboortedatum|naissance|nacimiento|nascimento|nascita"
)
_EMAIL_HEADER = header_ending("e mail( address| addr| id)?")
_PHONE_HEADER = header_ending(
    f"((tele|cell|mobile|home|work)? phone|tel|telefono?|mobile|cell|fax|contact)( {NUMBER_WORD})?"
)
_ADDRESS_HEADER = header_ending("(street |home )?(address|addr)( line)?|street|adresse|direccion|strasse|ip")
_NUMBER_HEADER = header_ending(
    f"({_PERSON}|{_RECORD}) {NUMBER_WORD}|^id (number|no|card)"
    f"|(ssn|social security|nino|nhs|passport|iban|mrn|aadhaa?r|cpf|dni|nric|bsn|pesel|imei|vin)( {NUMBER_WORD})?"
    "|(licen[cs]e|number) plate|credit card|bank account|drivers licen[cs]e"
)
_MAY_HOLD_MONEY = header_ending("credit card|bank account|social security")
_VERSION_HEADER = re.compile(r"\b(version|ver|build|release|firmware)\b")
_NAMED_AFTER_PEOPLE = re.compile(
    r"\b(brand|product|make|model|company|city|town|county|district|neighbou?rhood|school|station|store|team)\b"
)

_ID_HEADER = header_ending(f"{NUMBER_WORD}|[pu]id|key|index|idx|row( names?)?|unnamed|^(case|record|serial|{_PERSON})")

_EMAIL = re.compile(r"[\w.+-]@[\w-]+\.[^\W\d]")
_PHONE = re.compile(r"^\+\d{1,3}[ -]?\(?\d[\d ()-]{7,}$|(?<![\d.-])(\(\d{3}\) ?|(1-)?\d{3}[-.])\d{3}[-.]\d{4}(?![\d-])")
_ADDRESS = re.compile(
    r"^\d+\w?,? ([\w.'-]+ ){1,4}(street|st|avenue|ave|road|rd|lane|ln|boulevard|blvd|dr|court|ct|way|terrace)\b"
    r"|^(\d{1,3}\.){3}\d{1,3}$",
    re.IGNORECASE,
)
_OFFICIAL_NUMBER = re.compile(
    r"\b\d{3}-\d{2}-\d{4}\b"  # social security
    r"|^[A-Z]{2}( ?\d{2}){3} ?[A-D]$"  # national insurance
    r"|^[A-Z]{2}\d{2}( ?[A-Z\d]){11,30}$"  # IBAN
)
_QUANTITY = re.compile(r"\W{0,2}\d[\d,.']*( ?[^\d\s]{1,8})?")  # a number and perhaps its unit
_SURE_QUANTITY = re.compile(r"\W{0,2}[\d,]+(\.\d+ ?[^\d\s]{0,8}| [^\d\s]{1,8})")  # 12.5 or 12 kg, but not 12B
_CARD_NUMBER = re.compile(r"(\d[ -]?){13,19}")


@dataclass(frozen=True)
class _Sample:
    """A column's header as plain words, and some of its values as text."""

    header: str
    values: list[str]
    is_text: bool

    @classmethod
    def of(cls, column: pd.Series) -> "_Sample":
        present = column.dropna()
        rows = np.random.default_rng(0).choice(len(present), min(len(present), _SAMPLED_VALUES), replace=False)
        chosen = present.iloc[rows].astype(object).infer_objects()
        is_text = column_type(chosen) == "category"
        if column_type(chosen) == "number":
            chosen = chosen.map(int) if _holds_whole_numbers(chosen) else chosen.iloc[:0]
        values = [str(value).strip()[:_SAMPLED_LENGTH] for value in chosen.tolist()]
        return cls(header_words(column.name), list(filter(None, values)), is_text)

    @property
    def distinct(self) -> int:
        return len(set(self.values))

    def varies(self, least: int = _VARIED) -> bool:
        """It has that many distinct values or, in a column that is nearly empty, repeats none."""
        return self.distinct >= least or 0 < self.distinct == len(self.values)

    def share(self, fits: Callable[[str], object]) -> float:
        return sum(bool(fits(value)) for value in self.values) / len(self.values)

    def has_digits(self, least: int) -> bool:
        return self.share(lambda value: sum(map(str.isdigit, value)) >= least) >= 0.5


def identifying_columns(frame: pd.DataFrame) -> dict[Hashable, str]:
    """The columns that could identify a person, each with what it seems to hold."""
    found = {}
    for name, column in frame.items():
        if not _may_identify(column):
            continue
        sample = _Sample.of(column)
        if not sample.varies(least=3):  # a flag
            continue
        for content, rule in _RULES.items():
            if rule(sample):
                found[name] = content
                break
    return found


def _may_identify(column: pd.Series) -> bool:
    """Plain numbers are passed over quickly, since a table may have thousands of such columns."""
    if column_type(column) == "duration":
        return False
    if column_type(column) != "number":
        return True
    header = header_words(column.name)
    if any(pattern.search(header) for pattern in (_BIRTH_HEADER, _PHONE_HEADER, _NUMBER_HEADER)):
        return True
    return bool((column >= 1e12).any())  # as long as a card's number


def _holds_names(sample: _Sample) -> bool:
    if not sample.is_text:
        return False
    if _NAME_HEADER.search(sample.header) or (_BARE_NAME_HEADER.search(sample.header) and sample.varies()):
        return True
    if _POSSIBLE_NAME_HEADER.search(sample.header) and sample.varies() and not sample.has_digits(1):
        return True
    if _PERSON_HEADER.search(sample.header) and sample.varies(least=_MANY) and not sample.has_digits(1):
        return True
    if _NAMED_AFTER_PEOPLE.search(sample.header):
        return False
    known = set(map(_given_name, sample.values)) - {None}
    return len(known) >= _VARIED and sample.share(_given_name) >= 0.2


def _given_name(value: str) -> str | None:
    """The common given name in "Ann", "Dr. Ann Lee" or "Lee, Ann"."""
    words = re.findall(r"[a-z]+", without_accents(value).lower())
    return next((word for word in words if word in GIVEN_NAMES), None) if len(words) <= 4 else None


def _holds_birth_dates(sample: _Sample) -> bool:
    """A year of birth, like an age, has too few digits to count."""
    return bool(_BIRTH_HEADER.search(sample.header)) and sample.share(_is_more_than_a_year) >= 0.5


def _is_more_than_a_year(value: str) -> bool:
    return len(value) > len("1980") and any(map(str.isdigit, value)) and not re.fullmatch(r"\d{4}(s|\D+\d{4})", value)


def _holds_emails(sample: _Sample) -> bool:
    if _EMAIL_HEADER.search(sample.header) and sample.is_text and sample.varies(least=_MIN_IDS):
        return True
    return sample.share(_EMAIL.search) >= 0.1


def _holds_phone_numbers(sample: _Sample) -> bool:
    if _PHONE_HEADER.search(sample.header) and sample.has_digits(7) and not _holds_amounts(sample):
        return True
    return sample.share(_PHONE.search) >= 0.3


def _holds_addresses(sample: _Sample) -> bool:
    if _ADDRESS_HEADER.search(sample.header) and sample.is_text and sample.varies():
        return True
    if _VERSION_HEADER.search(sample.header):  # 1.0.0.1 is also an IP address
        return False
    return sample.varies(least=_MANY) and sample.share(_ADDRESS.search) >= 0.3


def _holds_amounts(sample: _Sample) -> bool:
    """`revenue_mobile` and `total_order_num` do, and `income_tax_number` does not."""
    if sample.is_text:
        return False
    if not sample.has_digits(7):
        return bool(AMOUNT_HEADER.search(sample.header) or _MAY_HOLD_MONEY.search(sample.header))
    return bool(AMOUNT_HEADER.search(sample.header)) and not names_a_code(sample.header)


def _holds_personal_numbers(sample: _Sample) -> bool:
    # Short numbers are counts or codes, as in `card_num` from 0 to 9.
    are_codes = sample.has_digits(1) if sample.is_text else sample.has_digits(3)
    if _NUMBER_HEADER.search(sample.header) and sample.varies() and are_codes and not _holds_amounts(sample):
        return True
    return sample.share(_OFFICIAL_NUMBER.search) >= 0.3 or sample.share(_is_card_number) >= 0.9


def _is_card_number(value: str) -> bool:
    """By Luhn's check digit, which other long numbers pass one time in ten."""
    if not _CARD_NUMBER.fullmatch(value):
        return False
    digits = [int(character) for character in reversed(value) if character.isdigit()]
    doubled = [sum(divmod(2 * digit, 10)) for digit in digits[1::2]]
    return (sum(digits[::2]) + sum(doubled)) % 10 == 0


_RULES = {
    "e-mail addresses": _holds_emails,
    "birth dates": _holds_birth_dates,
    "phone numbers": _holds_phone_numbers,
    "addresses": _holds_addresses,
    "names": _holds_names,
    "personal or record numbers": _holds_personal_numbers,
}


def describe_identifiers(found: dict[Hashable, str]) -> str:
    return ", ".join(f"{str(name)!r} ({content})" for name, content in found.items())


def row_id_columns(frame: pd.DataFrame) -> list[Hashable]:
    """Columns that give each record a text or a number of its own. Copied rows may repeat theirs."""
    suspects = [name for name, column in frame.items() if _looks_like_ids(column)]
    records = len(np.unique(row_keys(frame))) if suspects else 0
    return [name for name in suspects if frame[name].nunique() >= _UNIQUE_SHARE * records]


def _looks_like_ids(column: pd.Series) -> bool:
    if column_type(column) in ("date", "duration"):
        return False
    is_text = column_type(column) == "category"
    header = header_words(column.name)
    is_amount = AMOUNT_HEADER.search(header) and not names_a_code(column.name)  # as `price_index` is
    is_called_id = bool(_ID_HEADER.search(header)) and not is_amount
    if not (is_text or types.is_integer_dtype(column) or (is_called_id and _holds_whole_numbers(column))):
        return False
    distinct = column.nunique()
    if distinct < max(_MIN_IDS, len(column) / 10):
        return False
    if is_called_id:
        return True
    if is_text:
        quantity = _QUANTITY if names_a_measure(column.name) else _SURE_QUANTITY
        sample = _Sample.of(column)
        return not sample.values or sample.share(quantity.fullmatch) < 0.5
    # A measurement that repeats no value and skips hardly any is rare, so there the header must speak for it.
    is_counter = int(column.max()) - int(column.min()) < _COUNTER_SPAN * distinct
    return is_counter and not names_a_measure(column.name)


def _holds_whole_numbers(column: pd.Series) -> bool:
    return bool((column.dropna().astype(float) % 1 == 0).all())
