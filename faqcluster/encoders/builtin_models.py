"""The models that the plain install runs, each at a pinned revision."""

from dataclasses import dataclass
from typing import Literal

WEIGHTS_DIGITS = 12
"""How much of the SHA-256 of a model's weights is in its identity."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Model:
    name: str
    """Its name in the setting `encoder`."""
    repository: str
    revision: str
    files: dict[str, str]
    """The files that are needed, with the SHA-256 of each."""
    tokenizer: Literal["tokenizer.json", "sentencepiece.bpe.model"]
    pooling: Literal["mean", "cls"]
    max_tokens: int
    """The most that it reads at once, without the start and end tokens."""
    english_only: bool
    known_tokens: list[int]
    """The text "how do i reset my password?" with its start and end tokens. Its vector is kept beside the model."""
    marks: range
    """The ids of punctuation, digits and single letters."""
    words: range
    """The ids of words, the commonest first."""

    @property
    def weights(self) -> str:
        return self.files["model.safetensors"][:WEIGHTS_DIGITS]


MINILM = Model(
    name="sbert",
    repository="sentence-transformers/all-MiniLM-L6-v2",
    revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    files={
        "config.json": "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
        "model.safetensors": "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
        "tokenizer.json": "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
    },
    tokenizer="tokenizer.json",
    pooling="mean",
    max_tokens=254,
    english_only=True,
    known_tokens=[101, 2129, 2079, 1045, 25141, 2026, 20786, 1029, 102],
    marks=range(999, 1063),
    words=range(1996, 29_496),
)
GRANITE = Model(
    name="multilingual",
    repository="ibm-granite/granite-embedding-107m-multilingual",
    revision="d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
    files={
        "config.json": "aa3b6a5d1d6efeacdb844fb8ba773556463af2195003ad5e70a6f014d11be9cf",
        "model.safetensors": "ae6f20cc5dc433041118c900b652d87532e1335dade78c37765f0b94d1161283",
        "sentencepiece.bpe.model": "cfc8146abe2a0488e9e2a0c56de7952f7c11ab059eca145a0a727afce0db2865",
    },
    tokenizer="sentencepiece.bpe.model",  # The same vocabulary as tokenizer.json would take four times the memory.
    pooling="cls",
    max_tokens=510,
    english_only=False,
    known_tokens=[0, 3642, 54, 17, 168398, 759, 78506, 32, 2],
    marks=range(4, 68),
    words=range(68, 250_001),
)
MODELS = {model.name: model for model in (MINILM, GRANITE)}
