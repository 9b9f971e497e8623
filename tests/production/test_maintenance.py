"""Creating, refusing, backing up, copying and checking databases."""

import re
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from faqcluster import FaqBot, FaqClusterError, limits
from faqcluster.errors import Conflict, InvalidInput, NotFound, Unavailable
from faqcluster.store.database import Database
from faqcluster.store.tables import metadata
from tests.production import actors
from tests.production.actors import counted, sql, stored_ids
from tests.support import ROOT


def work_on(bot):
    """Puts rows in every table."""
    bot.messages.import_files([ROOT / "examples" / "shop" / "messages.csv"])  # enough senders for crowds
    replies = bot.ask_many([*actors.traffic(), "Where is my order?", "NUL \0, é, 日本語"])
    bot.feedback(replies[-2].message_id, helpful=True)
    bot.quality.mark([(check.id, check.faq, True) for check in bot.quality.spot_check(2)])
    bot.messages.forget("person 5 5")
    bot.recluster()
    first, second, *_ = bot.proposals.list()
    bot.proposals.approve(first.id, "We do.", tags={"shop": "york"})
    bot.proposals.dismiss(second.id)
    bot.faqs.edit("track", add_wordings=["Is it on its way?"])
    for rows in (
        "@credentials VALUES (1, 'key', 'n', 'ask', 'digest', 0, NULL)",
        "@agent_replies (message, text, text_id) SELECT min(number), 'We do.', 1 FROM @messages",
        f"@directions SELECT {second.id}, encoder_id, 3, vector FROM @vectors LIMIT 1",
        "@piped_logs VALUES (1, 'standard input')",
    ):
        sql(bot.settings.db, f"INSERT INTO {rows}")


def contents(db):
    with closing(Database(str(db))) as database, database.reading() as connection:
        return {t.name: connection.execute(sa.select(t).order_by(*t.primary_key)).all() for t in metadata.sorted_tables}


def assert_same(bot, copy):
    original = contents(bot.settings.db)
    assert not [name for name, rows in original.items() if not rows] and contents(copy) == original
    texts = ["where's my order", "I need a refund", *actors.TOPICS]
    with FaqBot(copy, create=False) as other:
        assert other.ask_many(texts, store=False) == bot.ask_many(texts, store=False)
        assert other.messages.forget("person 0 1").messages == 1
        other.faqs.add("Do you sell gift cards?", "We do.")
        assert all(reply.stored for reply in other.ask_many([f"can I book a table for {n} people" for n in range(9)]))
        assert other.recluster().id == 2


def test_upgrading_twice_does_nothing_more(db, cli):
    assert [cli("--db", db, "db", "upgrade", "--json").json["upgraded"] for _ in range(2)] == [True, False]


def test_sharing_with_rasa_and_another_alembic_history(db):
    if "://" not in db:
        Path(db).touch()
    sql(db, "CREATE TABLE events (id INTEGER PRIMARY KEY, sender_id TEXT, data TEXT)")
    sql(db, "CREATE TABLE alembic_version (version_num TEXT)")
    sql(db, "INSERT INTO alembic_version VALUES ('f00d')")
    sql(db, """INSERT INTO events VALUES (1, 'jo', '{"event": "user", "text": "my order?", "timestamp": 1}')""")
    events = sql(db, "SELECT * FROM events")
    with actors.stocked(db) as bot:
        assert bot.messages.import_files([db if "://" in db else f"sqlite:///{db}"]).added == 1
        assert bot.messages.forget("jo").messages == 1
    assert sql(db, "SELECT * FROM events") == events and sql(db, "SELECT * FROM alembic_version") == [("f00d",)]


def foreign(path, journal="delete"):
    with closing(sqlite3.connect(path)) as other:
        other.executescript(
            f"PRAGMA journal_mode={journal}; CREATE TABLE recipes (name); INSERT INTO recipes VALUES (1)"
        )


def foreign_after_a_crash(path):
    with closing(sqlite3.connect("live")) as other:
        other.executescript("PRAGMA journal_mode=wal; CREATE TABLE recipes (name); INSERT INTO recipes VALUES (1)")
        for suffix in "", "-wal", "-shm":
            shutil.copy(f"live{suffix}", f"{path}{suffix}")


def newer(path):
    FaqBot.upgrade(path)
    sql(path, "UPDATE @version SET version_num = '9999'")


@pytest.mark.parametrize(
    ("make", "refusal"),
    [
        (lambda path: path.write_text("question,answer\n" * 100), "not an SQLite database"),
        (lambda path: path.write_text("\n"), "not an SQLite database"),
        (lambda path: path.mkdir(), "a folder or a device"),
        (foreign, "another program's"),
        (lambda path: foreign(path, "wal"), "another program's"),
        (foreign_after_a_crash, "another program's"),
        (newer, "newer release"),
    ],
    ids=["text", "one byte", "folder", "foreign", "foreign with a log", "crashed", "newer"],
)
def test_a_file_that_is_not_ours_is_refused_untouched(make, refusal, file):
    def folder():  # SQLite's index of a log is scratch space for every reader
        return {p.name: p.is_file() and not p.name.endswith("-shm") and p.read_bytes() for p in path.parent.iterdir()}

    path = Path("elsewhere/theirs.db")
    path.parent.mkdir()
    make(path)
    before = folder()
    with FaqBot(file) as bot:
        for attempt in FaqBot, FaqBot.upgrade, bot.copy_to:
            with pytest.raises(FaqClusterError, match=refusal):
                attempt(path)
        with pytest.raises(FaqClusterError):
            bot.backup(path)
    assert any(check.status == "fault" and refusal in check.finding for check in FaqBot.doctor(path, encoder="ngrams"))
    assert folder() == before


def test_a_newer_postgres_database_is_refused(postgres_url):
    newer(postgres_url)
    for attempt in FaqBot, FaqBot.upgrade:
        with pytest.raises(Conflict, match="newer release"):
            attempt(postgres_url)
    assert sql(postgres_url, "SELECT * FROM @version") == [("9999",)]


def test_another_programs_file_is_shared_on_request(cli):
    foreign("theirs.db")
    cli("--db", "theirs.db", "db", "upgrade", "--share")
    actors.stocked("theirs.db").close()
    assert sql("theirs.db", "SELECT * FROM recipes") == [(1,)]


def test_a_file_that_is_taken_away_does_not_come_back_empty(file):
    with FaqBot(file) as bot:
        bot.close()
        Path(file).unlink()
        with pytest.raises(Unavailable, match="Check that the file is there"):
            bot.faqs.list()
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://owner:hunter@2secret@127.0.0.1/name",
        "postgresql://owner:secret/name",
        "postgresql:/owner:secret@127.0.0.1/name",
        "host=127.0.0.1 password=secret",
        "mysql://owner:secret@127.0.0.1/name",
    ],
)
def test_a_mistyped_url_does_not_show_its_password(url):
    with pytest.raises(InvalidInput) as refusal:
        FaqBot(url)
    assert "secret" not in str(refusal.value) and not list(Path().iterdir())


def test_a_backup_answers_the_same(bot):
    work_on(bot)
    bot.backup("backup.db")
    assert [(path.name, stat.S_IMODE(path.stat().st_mode)) for path in Path().glob("*backup*")] == [
        ("backup.db", 0o600)
    ]
    assert_same(bot, "backup.db")
    assert {check.status for check in FaqBot.doctor("backup.db") if check.subject == "database"} == {"ok"}


def test_a_backup_is_one_moment_of_a_database_in_use(bot, db, start, cli):
    worker = start(actors.ask, db)
    for least in 20, 100:
        worker.wait_for(lambda said, least=least: len(said) > least)
        confirmed = {id for id, stored in worker.said if stored}
        cli("--db", db, "db", "backup", "backup.db")
        assert confirmed <= set(stored_ids("backup.db")) and counted("backup.db") == len(stored_ids("backup.db"))
    worker.finish()


def test_a_backup_replaces_no_database_in_use_and_needs_one_to_read(file, cli):
    with FaqBot(file) as bot, FaqBot("other.db"):
        for path in file, "other.db":
            with pytest.raises(Conflict, match="in use"):
                bot.backup(path)
    assert str(Path("missing.db").absolute()) in cli("--db", "missing.db", "db", "backup", "backup.db", code=1).err
    assert {path.name for path in Path().iterdir()} == {"faq.db", "other.db"}


def test_a_backup_replaces_only_a_backup_that_is_unused(file, cli):
    actors.stocked(file).close()
    backing_up = "--db", file, "db", "backup", "backup.db"
    cli(*backing_up)
    cli("--db", "backup.db", "faqs", "list")
    cli("--db", "backup.db", "doctor")
    cli(*backing_up)

    before = Path(file).read_bytes()
    assert "move it away once" in cli("--db", "backup.db", "db", "backup", file, code=1).err
    assert Path(file).read_bytes() == before

    shutil.copy("backup.db", "restored.db")
    with FaqBot("restored.db") as bot:
        bot.ask("Where is my order?")
        bot.backup("backup.db")
    shutil.copy("backup.db", "shared.db")
    sql("shared.db", "CREATE TABLE events (id INTEGER PRIMARY KEY)")
    for used in "restored.db", "shared.db":
        assert "used since" in cli("--db", file, "db", "backup", used, code=1).err
        assert len(stored_ids(used)) == 1
    cli(*backing_up)


@pytest.mark.parametrize("subject", ["messages", "faqs", "proposals"])
def test_no_export_replaces_a_database_or_its_log(subject, file, cli):
    with actors.stocked(file) as bot:
        bot.ask("Where is my order?")
        bot.backup("backup.db")
    foreign("theirs.db")
    Path("link.csv").symlink_to(file)
    for target in file, f"{file}-wal", "link.csv", "theirs.db", "backup.db":
        assert "left as it is" in cli("--db", file, subject, "export", target, "--format", "csv", code=1).err
    assert len(stored_ids(file)) == len(stored_ids("backup.db")) == len(sql("theirs.db", "SELECT * FROM recipes")) == 1


def test_an_old_sqlite_is_refused_by_name(file, monkeypatch):
    FaqBot.upgrade(file)
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(Unavailable, match=r"needs 3\.35"):
        FaqBot(file)
    assert "needs 3.35" in findings(file, "fault")


def test_a_copy_in_postgres_answers_the_same(file, postgres_url, cli):
    with actors.stocked(file) as bot:
        work_on(bot)
        copied = cli("--db", file, "db", "copy", postgres_url, "--json")
        assert copied.json["rows"]["messages"] == len(stored_ids(file))
        with pytest.raises(Conflict, match="empty database"):
            bot.copy_to(postgres_url)
        assert_same(bot, postgres_url)


def test_a_copy_is_all_or_nothing(db):
    def interrupt(step, done, total):
        if step == "Copying vectors":
            raise KeyboardInterrupt

    with actors.stocked("source.db") as bot:
        work_on(bot)
        with pytest.raises(KeyboardInterrupt):
            bot.copy_to(db, progress=interrupt)
        with pytest.raises(NotFound):
            FaqBot(db, create=False)
        FaqBot.upgrade(db)  # tables without data count as empty
        bot.copy_to(db)
        assert contents(db) == contents("source.db")


def findings(db, status, **settings):
    return " ".join(check.finding for check in FaqBot.doctor(db, **settings) if check.status == status)


def test_doctor_follows_a_database_from_missing_to_well(db, start, cli):
    assert "faqcluster faqs import" in findings(db, "fault", encoder="ngrams")
    FaqBot.upgrade(db)
    assert "faqcluster faqs import" in findings(db, "warning", encoder="ngrams")
    with actors.stocked(db) as bot:
        bot.ask_many(actors.traffic())
        before = contents(db)
        assert "faqcluster recluster" in findings(db, "warning") and not findings(db, "fault")
        assert "hash_key" in findings(db, "fault", hash_key="another")
        assert contents(db) == before

        nightly = start(actors.recluster, db, "Reading messages")
        nightly.wait_for()
        assert "in progress" in findings(db, "ok")
        nightly.kill()
        actors.wait_for_the_run_lock(db)
        assert "was killed" in cli("--db", db, "doctor", "--json", code=1).json[-1]["finding"]

        bot.recluster()
        assert "succeeded" in cli("--db", db, "doctor").out and "recluster" not in findings(db, "warning")
        sql(db, "UPDATE @runs SET started_at = started_at - 3 * 86400")
        assert "timer" in findings(db, "warning")


def test_doctor_on_settings_and_on_the_file(file):
    actors.stocked(file).close()
    assert "Did you mean 'max_wrong'" in findings(file, "fault", max_wrnog=0.1)
    assert findings(file, "fault", redact=["("]) and "no encoder" in findings(file, "fault", encoder="missing.vec")

    Path(file).chmod(0o644)
    sql(file, "PRAGMA journal_mode=delete")
    assert "chmod 600" in findings(file, "warning") and "db upgrade" in findings(file, "warning")
    FaqBot.upgrade(file)
    assert "db upgrade" not in findings(file, "warning")

    [(page,)] = sql(file, "SELECT rootpage FROM sqlite_master WHERE name = '@wordings'")
    with Path(file).open("r+b") as raw:
        raw.seek((page - 1) * 4096)
        raw.write(b"\xff" * 4096)
    assert "backup" in findings(file, "fault")


def test_the_table_of_limits_is_in_step():
    rows = re.findall(r"^\| `([A-Z_]+)` \| ([\d,]+)( MB)? \|", (ROOT / "docs/production.md").read_text(), re.MULTILINE)
    stated = {name: int(number.replace(",", "")) * (2**20 if unit else 1) for name, number, unit in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper()}
