"""Every setting once, with its default and meaning."""

import os
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationError

from faqcluster.errors import InvalidInput

FILE = "faqcluster.toml"
PREFIX = "FAQCLUSTER_"


def _split(separator: str) -> BeforeValidator:
    """A list is written as one text in the environment."""
    return BeforeValidator(lambda v: [s.strip() for s in v.split(separator) if s.strip()] if isinstance(v, str) else v)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    db: str = Field("faqcluster.db", min_length=1, repr=False, description="An SQLite file or a PostgreSQL URL.")
    encoder: str | None = Field(
        None,
        description="`sbert`, `multilingual`, `ngrams`, a word-vector file, or a sentence-transformers model name or "
        "folder. Unset, a database keeps the encoder that it has, and a new one gets `sbert`, or `multilingual` if "
        "its first FAQs are not English.",
    )
    matcher: Literal["rescored", "centroid"] = Field(
        "rescored", description="`centroid` is the plain nearest centroid, with no learnt metric and no re-scoring."
    )
    max_wrong: float = Field(
        0.05, gt=0, lt=1, description="The budget: the share of direct answers that may be wrong, as a fraction."
    )
    pin_calibration: bool = Field(False, description="Stop `recluster` from learning from customers and traffic.")
    window_days: int = Field(30, ge=1, le=36_500, description="`recluster` reads messages stored in this many days.")
    retention_days: int | None = Field(
        None, ge=1, le=36_500, description="`recluster` deletes messages older than this. Unset, nothing is deleted."
    )
    redact: Annotated[list[str], _split("\n")] = Field(
        [], description="More regular expressions to redact from messages; one a line in the environment."
    )
    hash_key: SecretStr | None = Field(
        None, description="The key that senders are hashed with. Unset, a random one is kept in the database."
    )
    public_url: str | None = Field(
        None, description="Where browsers reach the pages behind a proxy, such as `https://example.org/faq`."
    )
    tag_slots: Annotated[list[str], _split(",")] = Field(
        [], description="Rasa: the slots that become a message's tags; separated by commas in the environment."
    )
    text_channels: Annotated[list[str], _split(",")] = Field(
        [], description="Rasa: your own channels that cannot show buttons, and get a numbered list instead."
    )
    url: str | None = Field(None, description="Rasa: a faqcluster server for the action to ask, in place of `db`.")
    key: SecretStr | None = Field(None, description="Rasa: an access key for `url`.")


def load_settings(**given: Any) -> Settings:
    """Arguments win over `FAQCLUSTER_*`, and those over `faqcluster.toml` or the file in `FAQCLUSTER_CONFIG`."""
    file, variables = _sources()
    layers = {
        str(file): _read(file) if file else {},
        f"the environment ({PREFIX}*)": {name: value for name, value in variables.items() if value},
        "the arguments": {name: value for name, value in given.items() if value is not None},
    }
    values = {name: value for layer in layers.values() for name, value in layer.items()}
    try:
        return Settings(**values)
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        name = str(problem["loc"][0])
        place = [place for place, layer in layers.items() if name in layer][-1]
        if problem["type"] != "extra_forbidden":
            raise InvalidInput(f"The setting '{name}' in {place} is not valid. {problem['msg']}.") from None
        close = get_close_matches(name.lower(), Settings.model_fields, n=1)
        fix = f"Did you mean '{close[0]}'?" if close else f"The settings are: {', '.join(Settings.model_fields)}."
        shown = PREFIX + name.upper() if name in variables else name
        raise InvalidInput(f"There is no setting '{shown}', which is in {place}. {fix}") from None


def database_setting(given: str | None) -> str:
    """The setting `db` alone, which can be found even where other settings are not valid."""
    file, variables = _sources()
    return str(given or variables.get("db") or (file and _read(file).get("db")) or Settings.model_fields["db"].default)


def _sources() -> tuple[Path | None, dict[str, str]]:
    """The file of settings if there is one, and the settings in the environment."""
    variables = {name[len(PREFIX) :].lower(): value for name, value in os.environ.items() if name.startswith(PREFIX)}
    named_file = variables.pop("config", None)
    file = Path(named_file or FILE).absolute()
    return file if named_file or file.exists() else None, variables


def _read(file: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InvalidInput(f"Cannot read the settings in {file}: {error}") from None
    if isinstance(db := values.get("db"), str) and "://" not in db and not db.startswith("~"):
        values["db"] = str(file.parent / db)
    if isinstance(encoder := values.get("encoder"), str) and (file.parent / encoder).exists():
        values["encoder"] = str(file.parent / encoder)
    return values
