"""Upgrading, backing up, copying and checking a database. None of it needs a bot, which might not open."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from faqcluster.encoders import DEFAULT, language_advice, load_encoder
from faqcluster.encoders.builtin_files import damaged_folder
from faqcluster.encoders.builtin_models import MODELS
from faqcluster.errors import Conflict, FaqClusterError
from faqcluster.formats.files import replacing
from faqcluster.records import Progress
from faqcluster.settings import Settings, database_setting, load_settings
from faqcluster.store import embeddings, faqs, runs, schema, state, upkeep
from faqcluster.store.database import Database
from faqcluster.store.tables import REVISION
from faqcluster.text.normalising import normalise
from faqcluster.text.redaction import Redactor
from faqcluster.workflows.admin import wrong_answers
from faqcluster.workflows.admin.languages import foreign_traffic
from faqcluster.workflows.serving.intake import Intake

_TIMEOUT_SECONDS = 10.0
_MIN_FREE_BYTES = 200 * 2**20

Status = Literal["ok", "warning", "fault"]
Findings = Iterator[tuple[Status, str]]


@dataclass(slots=True)
class Check:
    subject: str
    status: Status
    """A fault stops the bot or its nightly job from working. A warning does not."""
    finding: str
    """What was found and, unless it is ok, how to fix it."""


def upgrade(location: str, share: bool) -> bool:
    with closing(Database(location)) as db:
        return schema.upgrade(db, share=share)


def backup(location: str, path: Path, progress: Progress) -> None:
    """Write a backup atomically: whenever this is stopped, `path` holds its earlier content or the whole backup."""
    with closing(Database(location)) as db:
        if not schema.revision(db):
            raise schema.missing(db)
        if db.file and path.exists() and path.samefile(db.file):
            raise Conflict(f"{path.absolute()} is the database in use. Choose another file for the backup.")
        with replacing(path, is_backup=upkeep.is_unused_backup) as draft:
            upkeep.snapshot(db, draft, progress)


def copy(location: str, to: str, progress: Progress) -> dict[str, int]:
    with closing(Database(location)) as source, closing(Database(to)) as target:
        return upkeep.copy(source, target, progress)


def record_failed_start(given: str | None, cause: str, unless_run_since: datetime) -> None:
    """Record a run that failed before it could record itself, as far as the database can be found and written."""
    with suppress(FaqClusterError, OSError), closing(Database(database_setting(given), _TIMEOUT_SECONDS)) as db:
        if schema.revision(db) != REVISION:
            return
        with db.alone("run"), db.writing() as connection:
            if not (run := runs.last(connection)) or run.started_at < unless_run_since:
                runs.finish(connection, runs.start(connection).id, error=cause)


def examine(given: Mapping[str, Any]) -> list[Check]:
    """Check the settings, database, model, FAQs, answers and last run. Those in `given` win over other settings."""
    try:
        settings = load_settings(**given)
        Redactor(settings.redact)
    except FaqClusterError as error:
        return [Check("settings", "fault", str(error))]
    checks = [Check("settings", "ok", "They are valid.")]
    try:
        db = Database(settings.db, _TIMEOUT_SECONDS)
    except FaqClusterError as error:
        return [*checks, Check("database", "fault", str(error))]
    with closing(db):
        checks += _checks("database", _database, db, settings)
        if checks[1].status != "ok":  # the tables cannot be read as they are
            return checks + _checks("model", _model, None, settings)
        for subject, findings in ("model", _model), ("FAQs", _faqs), ("answers", _answers), ("last run", _last_run):
            checks += _checks(subject, findings, db, settings)
    return checks


def _checks(subject: str, findings: Callable[..., Findings], db: Database | None, settings: Settings) -> list[Check]:
    checks = []
    try:
        for status, finding in findings(db, settings):
            checks.append(Check(subject, status, finding))
    except (FaqClusterError, OSError) as error:  # these name their own fix
        checks.append(Check(subject, "fault", str(error)))
    return checks


def _database(db: Database, settings: Settings) -> Findings:
    if db.file and schema.revision(db) not in (None, REVISION):
        yield "warning", f"{db} is from an older release. It is upgraded when opened, or by: faqcluster db upgrade"
        return
    schema.open_schema(db, create=False)
    if not upkeep.is_sound(db):
        yield "fault", f"{db} is damaged. Stop the bot, and put a backup in its place."
        return
    upkeep.try_writing(db)
    with db.reading() as connection:
        has_key = "hash_key" in state.read(connection)
    if has_key:
        Intake(db, settings).sender("anyone")
    yield "ok", f"{db} is up to date, and can be written."
    if upkeep.readers_block_writers(db):
        yield "warning", "It has no write-ahead log, so reading it holds up replies. Run: faqcluster db upgrade"
    if db.file:
        yield from _file(db.file)


def _file(file: Path) -> Findings:
    facts, free = file.stat(), shutil.disk_usage(file.parent).free
    if facts.st_mode & 0o007:
        yield "warning", f"Every user of this machine may read it. Run: chmod 600 {file}"
    if free < 2 * facts.st_size + _MIN_FREE_BYTES:
        yield "warning", f"Its disk has {free >> 20:,} MB free. Make room for twice its size, which erasing needs."


def _model(db: Database | None, settings: Settings) -> Findings:
    facts, in_use, questions = {}, False, []
    if db:
        with db.reading() as connection:
            facts, in_use = state.read(connection), embeddings.exist(connection)
            questions = [normalise(faq.question) for faq in faqs.load_served(connection)]
    known = facts.get("encoder")
    name = settings.encoder or (known["name"] if known else DEFAULT)
    # This comes first, since loading a damaged model would mend it, and hide a failing disk.
    if name in MODELS and (damaged := damaged_folder(MODELS[name])):
        yield "fault", f"The model in {damaged} is damaged. Run: faqcluster model download {name}"
        return
    encoder = load_encoder(name, stored=known and known["identity"])
    encoder.encode(["Does the model work?"])
    if known and in_use and known["identity"] != encoder.identity:
        fix = f"Run: faqcluster reencode {name}" + (" (or remove the setting 'encoder')" if settings.encoder else "")
        yield "fault", f"The database's vectors are from {known['identity']}, not {encoder.identity}. {fix}"
        return
    yield "ok", f"{encoder.identity} works."
    if advice := language_advice(encoder, questions):
        yield "warning", advice
    if pending := facts.get("reencoding"):
        fix = f"If it has stopped, run: faqcluster reencode {pending['name']}"
        yield "warning", f"A re-encoding has not finished. {fix}"


def _faqs(db: Database, settings: Settings) -> Findings:
    with db.reading() as connection:
        count, wordings = faqs.counts(connection)
    if count:
        yield "ok", f"{count:,} are served, with {wordings:,} wordings."
    else:
        yield "warning", "There are none, so every message is handed over. Run: faqcluster faqs import FILE"


def _answers(db: Database, settings: Settings) -> Findings:
    with db.reading() as connection:
        warnings = foreign_traffic(connection) + wrong_answers.warnings(connection, settings)
        for each in wrong_answers.troubled_faqs(connection, settings):
            warnings.append(f"Errors gather on the FAQ '{each.faq}': {each}. Check its question and its answer.")
        rate = wrong_answers.wrong_rate(connection, settings)
    for warning in warnings:
        yield "warning", warning
    if not rate.over_budget:
        yield "ok", str(rate)


def _last_run(db: Database, settings: Settings) -> Findings:
    with db.reading() as connection:
        run = runs.last(connection)
    if not run:
        yield "warning", "There has been none. Run this now, and every night: faqcluster recluster"
        return
    when = f"{run.started_at:%Y-%m-%d %H:%M} UTC"
    if run.error:
        yield "fault", f"The run of {when} failed: {run.error.rstrip('.')}. Fix that, then run: faqcluster recluster"
    elif not run.ended_at and db.is_doing("run"):
        yield "ok", f"It is in progress, since {when}."
    elif not run.ended_at:
        yield "fault", f"The run of {when} was killed, perhaps for lack of memory. Run: faqcluster recluster"
    elif datetime.now(UTC) - run.started_at > runs.OVERDUE:
        yield "warning", f"It was on {when}. Check the timer that should run this every night: faqcluster recluster"
    else:
        yield "ok", f"It succeeded on {when}."
