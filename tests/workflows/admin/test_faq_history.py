"""Versions, history, undo and merges."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from faqcluster import FaqBot
from faqcluster.errors import Conflict, FaqClusterError, InvalidInput, NotFound, Stale
from faqcluster.records import Change

PARCEL = "When will my parcel arrive?"


def undo_last(bot, key, **which):
    return bot.faqs.undo(bot.faqs.history(key, **which)[0].id)


def contents(bot):
    """All that an admin has put into the FAQs in use."""
    return {
        faq.key: (faq.question, faq.answer, faq.tags, faq.draft, faq.follow_ups, sorted(faq.wordings))
        for faq in bot.faqs.list()
    }


def test_every_change_on_an_old_version_is_refused_with_the_difference(shop):
    seen, other = shop.faqs.show("track").version, shop.faqs.show("refund").version
    now = shop.faqs.edit("track", answer="Soon.", remove_wordings=[PARCEL], add_wordings=["parcel status"], by="first")
    before = contents(shop)
    for change in (
        lambda: shop.faqs.edit("track", answer="Later.", version=seen),
        lambda: shop.faqs.remove("track", version=seen),
        lambda: shop.faqs.merge("refund", "track", version=[other, seen]),
        lambda: shop.faqs.move("track", ["parcel status"], "refund", version=seen),
        lambda: shop.faqs.undo(now.version, version=seen),
    ):
        with pytest.raises(Stale, match="first changed the FAQ 'track'") as refusal:
            change()
        assert refusal.value.version == now.version
        assert refusal.value.changes == [
            Change("answer", "Open Orders and choose Track.", "Soon."),
            Change("wording", PARCEL, None),
            Change("wording", None, "parcel status"),
        ]
    assert contents(shop) == before
    assert shop.faqs.edit("track", answer="Later.", version=now.version).answer == "Later."


def test_a_version_follows_its_faq_and_fits_no_other(shop):
    seen = shop.faqs.show("track").version
    shop.faqs.edit("track", new_key="parcel")
    shop.faqs.add("Can I follow the van?", "Yes.", key="track")
    with pytest.raises(Stale) as refusal:
        shop.faqs.edit("track", answer="Soon.", version=seen)
    assert refusal.value.changes == [Change("key", "track", "parcel")]
    shop.faqs.remove("parcel")
    with pytest.raises(Conflict, match="is removed"):
        shop.faqs.edit("track", answer="Soon.", version=shop.faqs.show("parcel", removed=True).version)
    for version in seen, 0, 10**30:
        with pytest.raises(Stale, match="never had"):
            shop.faqs.edit("refund", answer="Soon.", version=version)
    assert shop.faqs.show("track").answer == "Yes."


def test_of_admins_who_save_one_version_at_once_one_wins(shop):
    seen = shop.faqs.show("track").version

    def save(answer):
        try:
            return shop.faqs.edit("track", answer=answer, version=seen).answer
        except Stale:
            return None

    with ThreadPoolExecutor() as pool:
        assert [*filter(None, pool.map(save, "ABCD"))] == [shop.faqs.show("track").answer]


def test_an_edit_is_shown_undone_and_redone(shop):
    before = contents(shop)
    shop.faqs.edit("track", question="Where is it?", draft=True, tags={"shop": "de"}, remove_wordings=[PARCEL])
    after, entry = contents(shop), shop.faqs.history("track")[0]
    assert entry.changes == [
        Change("question", "Where is my order?", "Where is it?"),
        Change("tags", None, "shop=de"),
        Change("draft", "no", "yes"),
        Change("wording", PARCEL, None),
        Change("wording", None, "Where is it?"),
    ]
    shop.faqs.undo(entry.id)
    assert (contents(shop), shop.ask(PARCEL).faq) == (before, "track")
    with pytest.raises(Conflict, match="already undone"):
        shop.faqs.undo(entry.id)
    undo_last(shop, "track")
    assert contents(shop) == after
    with pytest.raises(NotFound):
        shop.faqs.undo(10**30)


def test_a_merge_is_previewed_and_undone_and_later_edits_stay(shop):
    track = shop.faqs.edit("track", add_wordings=["parcel status", "is it on its way", "How do I get a refund?"])
    preview = shop.faqs.preview_merge("refund", "track")
    assert (preview.wordings, preview.wider) == (track.wordings[:-1], [])
    assert shop.faqs.merge("refund", "track").wordings == [*preview.faq.wordings, *preview.wordings]
    assert shop.ask(PARCEL, store=False).faq == "refund"
    merged = shop.faqs.show("track", removed=True)
    assert (merged.merged_into, merged.wordings) == ("refund", track.wordings)

    shop.faqs.edit("refund", answer="In a week.", add_wordings=["money back"])
    shop.faqs.merge("price", "refund")
    assert shop.faqs.restore("track") == track
    assert shop.ask(PARCEL, store=False).faq == "track"
    assert PARCEL not in shop.faqs.show("price").wordings
    refund = shop.faqs.restore("refund")
    assert (refund.answer, refund.wordings) == ("In a week.", ["How do I get a refund?", "money back"])


def test_a_merge_never_silently_ends_an_answer(shop):
    shop.faqs.add("Where is my oven?", "Call us.", key="oven", tags={"product": "oven"})
    assert (shop.faqs.preview_merge("oven", "track").wider, shop.faqs.preview_merge("track", "oven").wider) == (
        ["track"],
        [],
    )
    with pytest.raises(Conflict, match="others would lose the answer of 'track'"):
        shop.faqs.merge("oven", "track")
    shop.faqs.edit("hours", draft=True)
    shop.faqs.edit("price", context_only=True)
    for key in "hours", "price":
        with pytest.raises(Conflict, match="nothing would answer"):
            shop.faqs.merge(key, "track")
    shop.faqs.merge("oven", "track", tags={})
    assert shop.ask(PARCEL).faq == "oven"
    undo_last(shop, "oven")
    assert shop.faqs.show("oven").tags == {"product": "oven"}

    shop.faqs.merge("oven", "track", "refund", tags={})
    shop.faqs.restore("track")
    assert shop.ask("How do I get a refund?").faq == "oven"


def test_two_faqs_cannot_be_merged_into_each_other(shop):
    shop.faqs.merge("refund", "track")
    parting = undo_last(shop, "refund")[0]
    shop.faqs.merge("track", "refund")
    with pytest.raises(Conflict, match="cannot be merged"):
        shop.faqs.undo(parting.id)


def test_removed_faqs_of_one_key_are_told_apart(shop):
    shop.faqs.remove("track")
    shop.faqs.remove(shop.faqs.add("Can I follow the van?", "Yes.", key="track").key)
    first, second = shop.faqs.list(removed=True)
    assert shop.faqs.show("track", removed=True) == second
    assert shop.faqs.restore("track", version=first.version).wordings == first.wordings
    with pytest.raises(Conflict, match="already an FAQ"):
        shop.faqs.restore("track")
    assert shop.faqs.restore("track", new_key="van").question == second.question


def test_follow_ups_outlast_renames_merges_and_removals(shop):
    shop.faqs.edit("price", follow_ups=["track", "refund", "hours"])
    shop.faqs.edit("track", new_key="parcel")
    shop.faqs.merge("password", "refund")
    shop.faqs.remove("hours")
    assert shop.faqs.show("price").follow_ups == ["parcel", "password"]
    shop.faqs.restore("refund")
    shop.faqs.restore("hours")
    assert shop.faqs.show("price").follow_ups == ["parcel", "refund", "hours"]
    assert shop.faqs.merge("parcel", "price").follow_ups == ["refund", "hours"]
    for keys, error in (["parcel"], InvalidInput), (["nothing"], NotFound):
        with pytest.raises(error):
            shop.faqs.edit("parcel", follow_ups=keys)


def test_an_faq_that_is_only_a_follow_up_is_not_matched(shop):
    shop.faqs.edit("track", context_only=True)
    reply = shop.ask(PARCEL)
    assert "track" not in {reply.faq, *(candidate.faq for candidate in reply.candidates)}
    assert [flaw.faq for flaw in shop.quality.check() if flaw.kind == "unreachable"] == ["track"]
    undo_last(shop, "track")
    assert shop.ask(PARCEL).faq == "track"


def test_a_customers_words_in_history_outlast_a_purge_and_go_with_their_sender(shop, db):
    text = "my zanzibar hamper never came"
    shop.messages.correct(shop.ask(text, "customer").message_id, "track")
    shop.faqs.merge("refund", "track")
    shop.faqs.edit("refund", remove_wordings=[text])
    shop.messages.purge(0)
    undo_last(shop, "refund")
    assert text in shop.faqs.show("refund").wordings
    undo_last(shop, "refund")

    shop.messages.forget("customer")
    assert "zanzibar" not in str([shop.faqs.history("refund"), shop.faqs.history("track", removed=True)])
    assert "zanzibar" not in str(shop.faqs.restore("track"))
    if Path(db).is_file():
        assert b"zanzibar" not in b"".join(file.read_bytes() for file in Path(db).parent.glob("faq.db*"))


_KEYS = st.sampled_from("abc")
_WORDING = st.sampled_from(["one", "two", "a?", "b?"])
_STEPS = st.one_of(
    st.tuples(st.just("edit"), st.tuples(_KEYS), st.fixed_dictionaries({}, optional={
        "question": _WORDING, "answer": _WORDING, "new_key": _KEYS, "follow_ups": st.lists(_KEYS, max_size=2),
        "add_wordings": _WORDING, "remove_wordings": _WORDING})),
    st.tuples(st.sampled_from(["remove", "restore"]), st.tuples(_KEYS), st.just({})),
    st.tuples(st.just("merge"), st.tuples(_KEYS, _KEYS), st.just({})),
    st.tuples(st.just("move"), st.tuples(_KEYS, _WORDING, _KEYS), st.just({})),
)  # fmt: skip


@pytest.fixture
def three_faqs(tmp_path):
    with FaqBot(tmp_path / "three.db") as bot:
        for key in "abc":
            bot.faqs.add(f"{key}?", key, key=key, wordings=["one"])
        bot._workspace.catalog_changed = lambda wordings: None  # no reply is asked for, so no matcher is needed
        yield bot


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(steps=st.lists(_STEPS, min_size=3, max_size=8))
def test_undoing_any_changes_in_reverse_leads_back_through_each_state(three_faqs, steps):
    bot, trail = three_faqs, []

    def newest():
        return max(faq.version for removed in (False, True) for faq in bot.faqs.list(removed=removed))

    for name, arguments, options in steps:
        before, last = contents(bot), newest()
        try:
            getattr(bot.faqs, name)(*arguments, **options)
        except FaqClusterError:
            assert (contents(bot), newest()) == (before, last)
        if newest() != last:
            trail.append((newest(), before))
    for change, before in reversed(trail):
        bot.faqs.undo(change)
        assert contents(bot) == before
