import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faqcluster.matching.confidence import Calibration, threshold
from faqcluster.matching.examples import PADDING, Wordings
from faqcluster.matching.index import Index
from faqcluster.matching.matcher import Matcher
from faqcluster.matching.measures import cross_validate, measure
from faqcluster.matching.overlaps import find_overlaps
from faqcluster.matching.routes import Routes, Scores
from faqcluster.vectors import unit
from tests.matching.desk import Desk

MESSAGES = ["how much is delivery", "I lost my password", "", "what is love", "stop my order", "error E47?"]


def synthetic(faqs, each, seed=0):
    """Wordings scattered around random centres. The same FAQs come with every seed."""
    centres = np.random.default_rng(0).normal(size=(faqs, 64))
    ids = np.arange(faqs).repeat(each)
    vectors = unit((centres[ids] + 0.6 * np.random.default_rng(seed + 1).normal(size=(len(ids), 64))).astype("f"))
    return Wordings([f"t{seed}x{row}" for row in range(len(ids))], vectors, ids + 1)


def route(index, asked, tags=None):
    matcher = Matcher(index)
    return matcher.decide(
        matcher.score(asked.texts, asked.vectors, tags or [{}] * len(asked), None), Calibration(), 0.05
    )


@given(st.lists(st.sampled_from(MESSAGES) | st.text(max_size=200), max_size=6))
def test_any_message_is_routed_the_same_alone_and_in_a_batch(shop, texts):
    batch = shop.route(texts)
    alone = shop.matcher.decide(Scores.joined([shop.score([]), *(shop.score([t]) for t in texts)]), Calibration(), 0.05)
    assert (batch.outcomes, batch.faqs[:, 0].tolist()) == (alone.outcomes, alone.faqs[:, 0].tolist())
    np.testing.assert_allclose(batch.confidences, alone.confidences, atol=1e-4)
    assert (batch.confidences >= 0).all()
    assert (np.diff(batch.confidences) <= 0).all()
    assert (batch.confidences.sum(1) <= 1 + 1e-6).all()


def test_a_list_of_many_neighbourhoods_routes_the_same_alone_and_in_a_batch():
    matcher, asked = Index.fit(synthetic(400, 7)), synthetic(400, 2, seed=1)
    batch = route(matcher, asked)
    assert len(matcher.neighbourhoods) > 5
    assert (batch.faqs[:, 0] == asked.faqs).mean() > 0.99
    for row in range(0, len(asked), 20):
        alone = route(matcher, asked.take(np.array([row])))
        assert (alone.outcomes[0], alone.faqs[0, 0]) == (batch.outcomes[row], batch.faqs[row, 0])


def test_the_order_of_the_wordings_does_not_matter(shop):
    shuffled = shop.wordings.take(np.random.default_rng(0).permutation(len(shop.wordings)))
    assert Index.fit(shuffled).dumps() == Index.fit(shop.wordings).dumps()


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("faqs", [0, 1, 400])
def test_a_stored_matcher_routes_as_the_fitted_one(faqs, plain):
    asked = synthetic(20, 1, seed=1)
    fitted = Index.fit(synthetic(faqs, 5), plain=plain)
    loaded = Index.loads(fitted.dumps())
    np.testing.assert_array_equal(route(loaded, asked).confidences, route(fitted, asked).confidences)
    assert route(loaded.patched(range(1, 21), asked), asked).faqs[:, 0].tolist() == asked.faqs.tolist()


def test_other_formats_and_damage_are_refused(shop):
    data = shop.matcher.index.dumps()
    for bad in [b"", b"faqcluster matcher 0\n" + data[21:], data[:200], data[:-5000]]:
        with pytest.raises(ValueError, match="matcher"):
            Index.loads(bad)


def test_routing_with_a_stored_matcher_needs_only_numpy(shop, tmp_path):
    (tmp_path / "matcher").write_bytes(shop.matcher.index.dumps())
    script = (
        "import sys, numpy; from faqcluster.matching.matcher import Calibration, threshold, Index, Matcher;"
        "m = Matcher(Index.loads(open('matcher', 'rb').read()));"
        "m.decide(m.score(['hello'], numpy.ones((1, 384), 'f') / 20, [{}], None), Calibration(), 0.05);"
        "print([name for name in ('scipy', 'sklearn') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_plain_is_the_cosine_to_the_mean():
    wordings = synthetic(30, 4)
    asked = Wordings(["x"] * 200, unit(np.random.default_rng(5).normal(size=(200, 64)).astype("f")), np.zeros(200, int))
    expected = (asked.vectors @ unit(wordings.vectors.reshape(30, 4, -1).mean(1)).T).argmax(1) + 1
    assert (route(Index.fit(wordings, plain=True), asked).faqs[:, 0] == expected).mean() >= 0.99  # vectors have 8 bits


def test_a_patch_adds_edits_and_removes(shop_faqs):
    desk = Desk(shop_faqs)
    desk.patch({"refund": [], "hours": ["Is there parking at the shop?"], "gift": ["Do you sell gift cards?"]})
    assert "refund" not in desk.ask("How do I get a refund?").candidates
    assert desk.ask("What are your opening hours?").answer is None
    assert desk.ask("does the shop have parking").answer == "hours"
    assert desk.ask("do you guys sell gift cards").answer == "gift"
    desk.patch({"oos": ["can I buy a gift card"], "gift": []})
    assert desk.ask("can I buy a gift card").outcome == "handoff"
    assert desk.ask("how can I reset my password").answer == "password"


def test_a_patch_to_a_large_list_routes_like_a_refit():
    wordings, asked = synthetic(400, 7), synthetic(400, 1, seed=1)
    new = np.flatnonzero(wordings.faqs > 390)
    matcher = Index.fit(wordings.take(np.arange(new[0]))).patched([1, *range(391, 401)], wordings.take(new))
    routes = route(matcher, asked)
    assert 1 not in routes.faqs
    assert routes.faqs[390:, 0].tolist() == list(range(391, 401))
    refitted = route(Index.fit(wordings.take(np.flatnonzero(wordings.faqs > 1))), asked)
    assert routes.outcomes[390:].count("answer") >= refitted.outcomes[390:].count("answer") - 1 >= 7


def test_scopes_share_a_wording_at_no_cost_in_confidence(shop, shop_faqs):
    wording, message = shop_faqs["refund"], "how can I get a refund please"
    rest = {key: texts for key, texts in shop_faqs.items() if key != "refund"}
    desk = Desk(rest | {"a": wording, "b": wording}, {"a": {"shop": "a"}, "b": {"shop": "b"}})
    for key in "ab":
        assert desk.ask(wording[0], shop=key, other="x").answer == key
        assert desk.ask(message, shop=key).answer == key
        assert desk.ask(message, shop=key).confidence > 0.95 * shop.ask(message).confidence
    for tags in [{}, {"shop": "c"}]:
        reply = desk.ask(wording[0], **tags)
        assert reply.answer is None
        assert not {"a", "b"} & set(reply.candidates)


def test_the_narrower_scope_wins(shop_faqs):
    scopes = {"pro": {"plan": "pro"}, "pro_de": {"plan": "pro", "country": "de"}}
    desk = Desk(shop_faqs | dict.fromkeys(scopes, shop_faqs["refund"]), scopes)
    for text in ["How do I get a refund?", "how can I get a refund please"]:
        answers = [desk.ask(text, **tags).answer for tags in [{}, {"country": "de"}, *scopes.values()]]
        assert answers == ["refund", "refund", "pro", "pro_de"]


def test_many_scopes_with_the_same_faqs_each_get_their_own():
    one, asked = synthetic(30, 4), synthetic(30, 1, seed=1)
    ids = np.concatenate([one.faqs + 30 * copy for copy in range(20)])
    tags = {int(faq): {"shop": str((faq - 1) // 30)} for faq in ids}
    matcher = Index.fit(Wordings(one.texts * 20, np.tile(one.vectors, (20, 1)), ids, tags))
    routes = route(matcher, asked, [{"shop": "7"}] * 30)
    assert routes.faqs[:, 0].tolist() == (asked.faqs + 210).tolist()
    assert set(routes.faqs.ravel()) <= {PADDING, *range(211, 241)}
    assert routes.outcomes.count("answer") >= 27


def test_explain_names_the_wording_that_matched(shop):
    text = "i have forgotten my password"
    near = shop.matcher.explain(text, shop.encode([text])[0], {}, shop.encode)
    assert (near[0].faq, near[0].wording) == (shop.ids["password"], "i forgot my password")
    assert near[0].similarity > 0.8 > near[1].similarity


def test_an_encoder_of_spelling_alone_works(shop_faqs):
    desk = Desk(shop_faqs, encoder="ngrams")
    assert desk.ask("how can i reset the password").answer == "password"
    assert desk.ask("Who won the football last night?").outcome == "handoff"


def test_measures_follow_their_definitions():
    outcomes = ["answer", "answer", "clarify", "handoff", "answer", "handoff"]
    faqs = np.array([[1, 2, -1], [1, 2, -1], [1, 2, -1], [2, 1, -1], [1, 2, -1], [1, 2, -1]])
    routes = Routes(outcomes, faqs, np.full((6, 3), 0.6), [""] * 6)
    found = measure(routes, np.array([1, 2, 2, 2, 0, 0]), {1: "one", 2: "two"})
    assert (found.accuracy, found.right, found.reached, found.oos_handed_over) == (0.5, 0.25, 0.5, 0.5)
    assert found.wrong == pytest.approx(2 / 3)
    assert found.weakest == [{"faq": "two", "right": 0.0, "messages": 3}]
    assert found.confused == [{"faq": "two", "taken_for": "one", "messages": 2}]


def test_cross_validation_tries_each_wording_that_has_company(shop):
    routes, truth = cross_validate(shop.wordings, 0.05)
    assert sorted(truth) == sorted(2 * [shop.ids[key] for key in ["password", "cancel", "track"]])
    assert "exactly" not in " ".join(routes.reasons)
    assert len(cross_validate(synthetic(5, 1), 0.05)[0]) == 0


def test_overlaps_are_duplicates_and_strays_but_not_opposites_or_other_scopes(shop_faqs):
    faqs = shop_faqs | {
        "twin": ["How can I get a refund?"],
        "hours": ["What are your opening hours?", "When are you open?", "I have forgotten my password"],
        "abroad_pro": shop_faqs["abroad"],
    }
    desk = Desk(faqs, {"abroad_pro": {"plan": "pro"}})
    found = find_overlaps(desk.wordings)
    assert [pair[:2] for pair in found.duplicates] == [(desk.ids["refund"], desk.ids["twin"])]
    row, closer = found.strays[0]
    assert (desk.wordings.texts[row], closer) == ("i have forgotten my password", desk.ids["password"])


def test_an_admins_labels_shrink_the_allowance_on_hard_traffic():
    levels = (*np.linspace(0.94, 0.8, 40).tolist(), *[0.1] * 160)
    untaught = Calibration(0, 1000, tuple(1 - level for level in levels), levels)
    assert threshold(untaught, 0.05) < threshold(replace(untaught, labels=200), 0.05) < 0.95
