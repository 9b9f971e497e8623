"""Finding a table's header, and the column that plays each role."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from faqcluster.errors import InvalidInput

HEAD_ROWS = 30
"""How far down a header is looked for."""
SEPARATORS = "\t;|,"
"""Separators of cells. Those that are rarer in prose come first, since they are stronger evidence."""
NO_COLUMNS: Mapping[str, str] = MappingProxyType({})
TEXT_NAMES = (
    "text message messagetext usermessage customermessage question utterance query userquery userinput usertext "
    "input content body msg sentence example phrase comment messages questions utterances examples texts "
    "nachricht frage texte texto mensaje pregunta"
)
_QUALIFIED = {
    role: re.compile(rf"(?:\w+ )?{role}(?: ?\(.{{1,30}}\))?", re.IGNORECASE) for role in ("question", "answer")
}
"""Headers such as "Our answer" and "Question (EN)", which count where a role has no other column and one such."""


def split_anywhere(line: str) -> list[str]:
    """Split a line that may be a header at every separator, since the real one is not yet known."""
    return re.split(f"[{SEPARATORS}]", line)


def plain(header: str) -> str:
    """Return a header without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", header).casefold())


class Roles:
    """The headers that each role goes by, the likeliest first. Every table needs the first role."""

    def __init__(self, usual: Mapping[str, str], chosen: Mapping[str, str]) -> None:
        """`usual` gives each role's names, separated by spaces. `chosen` has the user's headers; "" means none."""
        if unknown := chosen.keys() - usual.keys():
            raise InvalidInput(f"--column has no role '{min(unknown)}' here. The roles are: {', '.join(usual)}.")
        self.main = next(iter(usual))
        self.chosen = chosen
        taken = {plain(header) for header in chosen.values()}
        self._names = {role: [name for name in names.split() if name not in taken] for role, names in usual.items()}
        self._names |= {role: [plain(header)] if header else [] for role, header in chosen.items()}

    def find(self, header: Sequence[str]) -> dict[str, int]:
        """Return the position of each role that has a column."""
        cells = [plain(cell) for cell in header]
        found = {}
        for role, names in self._names.items():
            if positions := [cells.index(name) for name in names if name in cells]:
                found[role] = positions[0]
        for role in self._names.keys() & _QUALIFIED.keys() - found.keys() - self.chosen.keys():
            positions = [at for at, cell in enumerate(header) if _QUALIFIED[role].fullmatch(cell.strip())]
            if len(positions) == 1 and positions[0] not in found.values():
                found[role] = positions[0]
        return found

    def find_all(self, role: str, header: Sequence[str]) -> list[int]:
        """Return the positions of all columns that could play a role, the likeliest first."""
        cells = [plain(cell) for cell in header]
        return [cells.index(name) for name in self._names[role] if name in cells]

    def header_among(self, rows: Sequence[Sequence[str]]) -> int | None:
        """Find the header among a table's first rows. One known word is weak evidence: it may be a title, or data."""
        found = [self.find(row) for row in rows]
        for index, roles in enumerate(found):
            if self.main in roles and len(roles) > 1:
                return index
        candidates = []
        under_data = False
        for index, row in enumerate(rows):
            if self.main in found[index] and (self.chosen or not under_data):
                candidates.append(index)
            width = sum(bool(cell.strip()) for cell in row)
            under_data = width > 1 or (under_data and width > 0)
        # "Messages" is a title if another candidate follows it.
        return min(candidates[:2], key=lambda i: plain(rows[i][found[i][self.main]]).endswith("s"), default=None)

    def missing(self, name: str, role: str) -> InvalidInput:
        if self.chosen.get(role):
            return InvalidInput(f"{name} has no column '{self.chosen[role]}'.", hint=f"Check --column {role}=HEADER.")
        return InvalidInput(
            f"{name} has no {role} column. Add a header row that names one '{role}'.",
            hint=f"Or name yours with --column {role}=HEADER.",
        )
