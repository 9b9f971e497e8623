"""Ids that are made from content, so that every process agrees on them without asking the database."""

from hashlib import blake2b

from faqcluster.text.normalising import normalise, storable


def digest(text: str, size: int, key: bytes = b"") -> bytes:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=size, key=key).digest()


def fingerprint(text: str, key: bytes = b"") -> int:
    """63 bits, which fit an SQL integer."""
    return int.from_bytes(digest(text, 8, key)) >> 1


def text_id(text: str) -> int:
    """The same for all spellings of one distinct text."""
    return fingerprint(normalise(storable(text)))
