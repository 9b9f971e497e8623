"""Taking from an e-mail what its sender wrote, without quoted text, headers, the salutation and the signature."""

import re

_MOST_LINES = 5_000

_WROTE = (
    r"wrote|writes|schrieb|a écrit|escribió|ha scritto|escreveu|schreef|skrev|napisał(?:\(a\)|a)?|написал(?:\(а\)|а)?"
)
_ATTRIBUTION = re.compile(
    rf"(?:(?:on|am|le|el|il|em|op|den|dnia) |\d|[^@]{{0,80}}@).{{0,200}}\b(?:{_WROTE})\b.{{0,100}}:", re.I
)
"""The line that introduces a quotation: "On 3 Jan, the shop wrote:"."""
_DATE_OR_ADDRESS = re.compile(r"\d|@|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b", re.I)
_SEPARATOR = re.compile(
    r"[-_=]{2,} ?(?:original|forwarded|ursprüngliche|weitergeleitete|message|mensaje|messaggio|reply above|"
    r"please (?:type|reply))[^-_=]{0,60}[-_=]{2,}|begin forwarded message:",
    re.I,
)
_HEADER = re.compile(
    r"\*{0,2}(?:(?P<subject>subject|betreff|objet|asunto|oggetto|onderwerp|assunto)|"
    r"from|sent|date|to|cc|reply-to|von|gesendet|datum|an|de|envoyé|à|enviado(?: el)?|para|da|inviato|a|van|verzonden|"
    r"aan) ?:\*{0,2} (?:(?:re|fwd?|aw|wg): )*",
    re.I,
)
_DEVICE = r"iphone|ipad|android|samsung|galaxy|huawei|pixel|xperia|blackberry|mobile|(?:smart|cell ?)?phone|tablet"
_FOOTER = re.compile(
    rf"--|_{{8,}}|(?:sent (?:from|via|with|using) (?:my (?:{_DEVICE})|mail for |yahoo|outlook|gmail|proton)|"
    r"get outlook for |von meinem |envoyé de mon |enviado desde mi |inviato da )[\w .-]{0,40}|"
    r"(?:confidentiality notice|disclaimer:|"
    r"this (?:e-?mail|message)\b.{0,60}\b(?:confidential|intended (?:only|solely))).*",
    re.I,
)
CLOSINGS = (
    r"(?:with )?(?:many |best |kind(?:est)? |warm(?:est)? |thanks (?:and|&) ){0,3}"
    r"(?:regards|wishes|thanks|thank you)"
    r"(?: in advance| a lot| again| (?:so|very) much)?|(?:all the )?best|cheers|"
    r"(?:yours )?(?:sincerely|faithfully|truly)|yours|br|rgds|"
    r"(?:mit )?(?:freundlichen?|viele|beste|liebe) grü(?:ß|ss)en?|mfg|(?:bien )?cordialement|"
    r"(?:un )?saludos?|atentamente|cordiali saluti|met vriendelijke groet(?:en)?|atenciosamente"
)
"""The words before a signature, as alternatives of a pattern."""
SALUTATIONS = (
    r"hi|hiya|hello|hey|dear|greetings|good (?:morning|afternoon|evening|day)|"
    r"hallo|guten tag|sehr geehrter?|bonjour|hola"
)
_SIGN_OFF = re.compile(rf"(?:{CLOSINGS})(?:[,.!]*|, (?P<name>[^\W\d]+(?: [^\W\d]+\.?){{0,2}}))", re.I)
_SALUTATION = re.compile(rf"(?:{SALUTATIONS})(?:(?: [\w./]+){{0,4}},|(?: there| team| all| support)?[.!:]?)", re.I)
_RUN_IN = re.compile(
    r" (?=On [^\n\d]{0,40}\d[^\n]{0,120}? wrote: ?>|-{2,} ?(?:Original|Forwarded) [Mm]essage|"
    rf"Sent from my (?i:{_DEVICE})\s*$)|(?<= wrote:) ?(?=>)"
)
"""Where a quotation or footer starts in an e-mail whose line breaks were lost."""


def own_words(text: str) -> str:
    """Return what the sender wrote. A text with no parts of an e-mail, or with nothing else, comes back as it is."""
    lines = _RUN_IN.sub("\n", text).splitlines()
    if not 1 < len(lines) <= _MOST_LINES:
        return text
    kept = _without_signature(_without_quotations([line.strip() for line in lines]))
    if kept == [line.strip() for line in lines]:
        return text
    return "\n".join(line for line in kept if not _SALUTATION.fullmatch(line)).strip() or text


def _without_quotations(lines: list[str]) -> list[str]:
    """Remove the lines marked with ">". A quotation without such marks takes the rest of the text with it."""
    kept: list[str] = []
    row, has_written = 0, False
    while row < len(lines):
        line, length = lines[row], _attribution_length(lines, row) or _header_length(lines, row)
        if length or _SEPARATOR.fullmatch(line):
            end = row + max(1, length)
            is_marked = next(filter(None, lines[end : end + 3]), "").startswith(">")
            if has_written and not is_marked:
                break
            if not has_written:  # the headers of the message itself, whose subject may be the question
                headers = filter(None, map(_HEADER.match, lines[row:end]))
                kept += [header.string[header.end() :] for header in headers if header["subject"]]
            row = end
            continue
        if not line.startswith(">"):
            kept.append(line)
            has_written = has_written or bool(line and not _SALUTATION.fullmatch(line))
        row += 1
    return kept


def _attribution_length(lines: list[str], row: int) -> int:
    """Return the number of lines of an attribution that starts at `row`. Mail programs wrap a long one."""
    following = lines[row + 1] if row + 1 < len(lines) else ""
    if _is_attribution(lines[row]) or (lines[row].endswith(" wrote:") and following.startswith(">")):
        return 1
    return 2 if following and not _is_attribution(following) and _is_attribution(f"{lines[row]} {following}") else 0


def _is_attribution(line: str) -> bool:
    return line.endswith(":") and bool(_ATTRIBUTION.fullmatch(line) and _DATE_OR_ADDRESS.search(line))


def _header_length(lines: list[str], row: int) -> int:
    """Count the header lines from `row` on. "From: London" and "To: Paris" alone are no e-mail's headers."""
    block = []
    for line in lines[row : row + 8]:
        if not (header := _HEADER.match(line)):
            break
        block.append(header)
    return len(block) if len(block) > 1 and any(header["subject"] or "@" in header.string for header in block) else 0


def _without_signature(lines: list[str]) -> list[str]:
    """Cut the lines at a footer, or at a sign-off with at most a name after it. A postscript is kept."""
    written = [row for row, line in enumerate(lines) if line and not _SALUTATION.fullmatch(line)]
    for row, following in zip(written[1:], [*(lines[row] for row in written[2:]), ""], strict=False):
        sign_off = _SIGN_OFF.fullmatch(lines[row])
        if _FOOTER.fullmatch(lines[row]) or (sign_off and _is_name(sign_off["name"] or following)):
            return lines[:row] + [line for line in lines[row:] if re.match(r"p\.?s\b", line, re.I)]
    return lines


def _is_name(line: str) -> bool:
    words = re.split(r"[,|]", line)[0].split()
    is_short = len(words) <= 1 or (len(words) <= 4 and words[0].istitle() and words[-1][0].isupper())
    return "?" not in line and (is_short or bool(_FOOTER.fullmatch(line)))
