import pytest
import sqlalchemy as sa

from faqcluster.errors import Conflict, InvalidInput, NotFound
from faqcluster.store.tables import credentials


def token_of(url):
    return url.partition("token=")[2]


def test_keys_are_named_listed_and_revoked(bot):
    (first, name), (second, _) = bot.access.create_key("ask"), bot.access.create_key("admin", "dashboard")
    listed = bot.access.keys()
    assert [(key.name, key.role) for key in listed] == [(name, "ask"), ("dashboard", "admin")]
    assert bot.authenticator.check_key(second).role == "admin"
    with pytest.raises(Conflict):
        bot.access.create_key("ask", "dashboard")
    with pytest.raises(InvalidInput):
        bot.access.create_key("owner")
    bot.access.revoke("dashboard")
    assert bot.authenticator.check_key(second) is None
    assert bot.authenticator.check_key(first).name == name
    with pytest.raises(NotFound):
        bot.access.revoke("dashboard")


def test_no_secret_is_stored_or_good_for_another_purpose(bot):
    key, link = bot.access.create_key("admin")[0], token_of(bot.access.login("support"))
    session = bot.authenticator.sign_in(token_of(bot.access.login("support")))
    with bot._workspace.db.reading() as connection:
        stored = str(connection.execute(sa.select(credentials)).all())
    checks = {
        key: bot.authenticator.check_key,
        link: bot.authenticator.check_link,
        session: bot.authenticator.check_session,
    }
    for secret, own_check in checks.items():
        assert secret not in stored
        assert [check for check in checks.values() if check(secret)] == [own_check]


def test_a_link_is_good_once_and_revoking_signs_out(bot):
    link = token_of(bot.access.login("support"))
    session = bot.authenticator.sign_in(link)
    assert bot.authenticator.sign_in(link) is None
    assert bot.authenticator.check_session(session).name == "support"
    bot.access.revoke("support")
    assert bot.authenticator.check_session(session) is None


def test_links_lead_to_where_the_server_last_listened(bot):
    assert bot.access.login("support").startswith("http://127.0.0.1:8000/login?")
    assert bot.authenticator.announce("http://127.0.0.1:9000")
    assert bot.access.login("support").startswith("http://127.0.0.1:9000/login?")


def test_the_commands(cli):
    key = cli("keys", "create", "--role", "admin", "--name", "dashboard").out.strip()
    listing = cli("keys", "list")
    assert "dashboard" in listing.out
    assert key not in listing.out
    cli("keys", "revoke", "dashboard")
    assert cli("keys", "list", "--json").json == []
    assert "A name needs" in cli("login", " ", code=1).err
