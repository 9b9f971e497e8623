"""Ids that are made from content, so that every process agrees on them without asking the database."""

from hashlib import blake2b

from faqcluster.text.normalising import normalise, storable


def digest(text: str, size: int, key: bytes = b"") -> bytes:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=size, key=key).digest()


def fingerprint(text: str, key: bytes = b"") -> int:
    """Hash a text to 63 bits, which fit an SQL integer."""
    return int.from_bytes(digest(text, 8, key)) >> 1


def text_id(text: str) -> int:
    """Return the id that a text shares with all others of the same normalised form."""
    return fingerprint(normalise(storable(text)))
