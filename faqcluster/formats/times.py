"""The times of a log, in the spellings that databases, spreadsheets and people use."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from faqcluster.errors import InvalidInput
from faqcluster.records import is_possible_time

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?")
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_YEAR_FIRST = re.compile(r"(\d{4})[./年-] ?(\d\d?)[./月-] ?(\d\d?)日?(?!\d)")
_CLOCK = re.compile(r"(?:,? +(\d\d?):(\d\d)(?::(\d\d))?(?:\s?([AaPp])[Mm])?)?")
_NAMED_ZONE = re.compile(r"[ \[]([A-Za-z]+/[A-Za-z_/-]+)\]?$")
_NAMES_ITS_DAY = re.compile(r"\d{4}-\d\d-\d\d|^\d{8}|^(?=.*[A-Za-z]{3}).*(?<![\d:+])\d\d?(?![\d:])")
"""Given anything else, dateutil would guess which number is the day, or make one up."""
_EXCEL_DAY_ZERO = datetime(1899, 12, 30)
_ZONE_HOURS = {
    **{"UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3},
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
"""CST and IST are left out: each stands for several zones."""


class Times:
    """Reads the times of one file."""

    def __init__(
        self, day_first: bool | None, timezone: str | None, every_time: Callable[[], Iterable[tuple[str, str]]]
    ) -> None:
        """`every_time` gives the place and text of all the file's times, to tell days from months if that is needed."""
        self._day_first = day_first
        self._asked_file = day_first is not None
        self._every_time = every_time
        self._zone = _zone(timezone) if timezone else None
        self._latest: datetime | None = None
        self._has_looked_ahead = False

    def read(self, text: str, table: str, row: int) -> datetime:
        """Return a time as it is written, which is naive unless it names its zone."""
        try:
            time = _from_number(text) if _NUMBER.fullmatch(text) else self._from_words(text, table, row)
            if time.year < 1970:  # also a date without a year, which dateutil would complete
                raise ValueError
            return time
        except InvalidInput:
            raise
        except (ValueError, OverflowError, OSError):
            # With the wrong column, the value is a customer's text.
            shown = f"'{text}'" if re.fullmatch(r"[\d\W]{0,10}[:./-][\d\WTZAPM]{1,20}", text) else "the time"
            raise InvalidInput(
                f"{table}, row {row}: {shown} is not a date and time. Write it like 2025-03-31 14:05.",
                hint="Or name the right column with --column time=HEADER, or leave times out with --column time=.",
            ) from None

    def moment(self, written: datetime) -> datetime | None:
        """Return a written time in UTC, or None if it lies in the future."""
        aware = written if written.tzinfo else written.replace(tzinfo=self._zone or UTC)
        if not is_possible_time(aware):
            return None
        self._latest = aware.astimezone(UTC)
        return self._latest

    def nearby(self) -> datetime | None:
        """Return the possible time that was read last, or else the file's first.

        The time of the import would do less well for a row without one: trends are measured from the newest message.
        """
        if not self._latest and not self._has_looked_ahead:
            self._has_looked_ahead = True
            for place, text in self._every_time():
                with suppress(InvalidInput):  # it is reported when its row's turn comes
                    if text and self.moment(self.read(text, place, 0)):
                        break
        return self._latest

    def _from_words(self, text: str, table: str, row: int) -> datetime:
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
        if named := _NAMED_ZONE.search(text):
            time = self._from_words(text[: named.start()].strip(), table, row)
            return time if time.tzinfo else time.replace(tzinfo=_zone(named[1], f"{table}, row {row}: "))
        if date := _YEAR_FIRST.match(text):
            year, month, day = map(int, date.groups())
        elif date := _DAY_AND_MONTH.search(text):
            year = int(date[4]) + (2000 if len(date[4]) == 2 else 0)
            day, month = self._day_and_month(date, f"{table}, row {row}")
        else:
            return self._from_any(text, f"{table}, row {row}")
        rest = text[: date.start()] + text[date.end() :]
        if clock := _CLOCK.fullmatch(rest):  # twenty times as fast as dateutil
            hour = int(clock[1] or 0)
            if clock[4]:
                hour = hour % 12 + (12 if clock[4] in "Pp" else 0)
            return datetime(year, month, day, hour, int(clock[2] or 0), int(clock[3] or 0))
        iso = datetime(year, month, day).date()
        return self._from_any(f"{text[: date.start()]} {iso}{text[date.end() :]}", f"{table}, row {row}")

    def _from_any(self, text: str, place: str) -> datetime:
        from dateutil import parser

        def offset(name: str | None, seconds: int | None) -> int | tzinfo | None:
            if name is None or seconds is not None:
                return seconds
            if name in _ZONE_HOURS:
                return _ZONE_HOURS[name] * 3600
            if self._zone is None:
                raise InvalidInput(
                    f"{place}: the zone '{name}' is unknown or ambiguous. Name the time zone.", hint="Use --timezone."
                )
            return None

        if len(text) > 100 or not _NAMES_ITS_DAY.search(text):
            raise ValueError
        # dateutil reads GMT+2 as POSIX does, two hours west. JavaScript adds the zone's name in brackets.
        text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)|\(.*\)$", "", text)
        return parser.parse(text, default=datetime.min, tzinfos=offset)

    def _day_and_month(self, date: re.Match[str], place: str) -> tuple[int, int]:
        first, second = int(date[1]), int(date[3])
        if not self._asked_file:
            self._day_first, self._asked_file = self._order_of_file(), True
        if self._day_first is None and first != second and date[2] != ".":  # no country writes month.day.year
            raise InvalidInput(
                f"{place}: in '{date[0]}' the day could be {first} or {second}, and no other row settles it. "
                "Say which comes first.",
                hint="Use --day-first or --month-first.",
            )
        day, month = (second, first) if self._day_first is False else (first, second)
        if month > 12 >= day:
            raise InvalidInput(
                f"{place}: '{date[0]}' has no month {month}. Check the order of day and month.",
                hint="See --day-first and --month-first.",
            )
        return day, month

    def _order_of_file(self) -> bool | None:
        proofs: dict[bool, str] = {}
        for place, text in self._every_time():
            if (date := _DAY_AND_MONTH.search(text)) and (int(date[1]) > 12) != (int(date[3]) > 12):
                proofs.setdefault(int(date[1]) > 12, f"{place} ('{date[0]}')")
            if len(proofs) == 2:
                raise InvalidInput(
                    f"The day comes first in {proofs[True]}, but the month does in {proofs[False]}. "
                    "Write all dates one way, or split the file.",
                    hint="Then use --day-first and --month-first.",
                )
        return next(iter(proofs), None)


def _from_number(text: str) -> datetime:
    if text.isdigit() and len(text) in (8, 12, 14) and text.startswith("20"):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    number = float(text.replace(",", "."))
    if 30_000 < number < 80_000:
        return _EXCEL_DAY_ZERO + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1e3, 1e6, 1e9):
        if 5e8 < number / per_second < 5e9:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError


def _zone(name: str, place: str = "") -> tzinfo:
    try:
        if offset := re.fullmatch(r"(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?", name):
            return datetime.fromisoformat(f"2000-01-01T00:00{offset[1]}{offset[2]:0>2}{offset[3] or ''}").tzinfo or UTC
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (ValueError, LookupError, OSError):
        raise InvalidInput(
            f"{place}{'the' if place else 'The'} time zone is unknown. Name one like Europe/Berlin or +02:00."
        ) from None
