import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error

from faqcluster import limits
from tests.web.serving import eventually
from tests.workflows.traffic import GIFT_CARDS, JOBS, about

PASSWORD = "How do I reset my password?"


def test_one_message_gives_the_reply_that_python_gets(site):
    reply = site.client("ask").post("/api/ask", json={"text": PASSWORD, "sender": 7, "tags": {"age": 3}}).json()
    [stored] = site.bot.messages.list(1)
    assert reply == site.bot.ask(PASSWORD, store=False).to_dict() | {"message_id": stored.id, "stored": True}
    assert stored.tags == {"age": "3"}


def test_a_list_gives_a_list_and_a_redelivery_is_stored_once(site):
    asker, before = site.client("ask"), len(site.bot.messages.list())
    batch = [{"text": PASSWORD, "id": "1"}, {"text": "Are you hiring?", "id": 2}]
    replies = asker.post("/api/ask", json=batch).json()
    assert [reply["faq"] for reply in replies] == ["password", None]
    assert asker.post("/api/ask", json=batch[0]).json()["message_id"] == replies[0]["message_id"]
    assert len(site.bot.messages.list()) == before + 2
    assert asker.post("/api/ask", json=[]).json() == []
    assert asker.post("/api/ask", json=[{"text": "a"}] * (limits.BATCH_MESSAGES + 1)).status_code == 413


def test_each_of_many_callers_gets_its_own_reply(site):
    asker, faqs = site.client("ask"), site.bot.faqs.list() * 8
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda faq: asker.post("/api/ask", json={"text": faq.question}).json(), faqs))
    assert [reply["candidates"][0]["faq"] for reply in replies] == [faq.key for faq in faqs]
    assert len({reply["message_id"] for reply in replies}) == len(faqs)


def test_awkward_texts_are_answered(site_on_each_engine):
    asker = site_on_each_engine.client("ask")
    for text in ("", "a\0b", "half \ud83d", "🙂"):
        body = json.dumps({"text": text, "sender": text, "id": text, "source": text, "tags": {text: text}})
        assert asker.post("/api/ask", content=body).json()["stored"]  # and with no content type
    reply = asker.post("/api/ask", json={"text": PASSWORD * limits.MESSAGE_CHARS}).json()
    assert reply["outcome"] == "handoff"
    assert "too long" in reply["reason"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"message": "private"}', "'text' is missing"),
        ('[{"text": "private"}, {"text": ["private"]}]', "'text' of item 1 is not valid"),
        ('{"text": "private", "tags": {"private": []}}', "'tags' is not valid"),
        ('"private"', "body is not valid"),
        ('{"text": "private', "not valid JSON"),
        ("[" * 20_000, "body"),
        (b'{"text": "private \xff"}', "body"),
    ],
    ids=range(7),
)
def test_an_error_names_the_cause_and_quotes_no_message(site, body, cause):
    response = site.client("ask").post("/api/ask", content=body)
    assert response.status_code in (400, 422)
    assert cause in response.json()["error"]
    assert "private" not in response.text


def test_feedback(site):
    asker = site.client("ask")
    id = asker.post("/api/ask", json={"text": PASSWORD, "sender": "u1"}).json()["message_id"]
    for fields, recorded in [
        ({"helpful": False}, "unhelpful"),
        ({"chose": "password"}, "chose"),
        ({"chose": None}, "none"),
        ({"helpful": True, "chose": None}, "helpful"),
    ]:
        assert asker.post("/api/feedback", json={"message_id": id, **fields}).json() == {"ok": True}
        assert site.bot.messages.list(1)[0].feedback == recorded
    assert asker.post("/api/feedback", json={"message_id": id}).status_code == 422
    assert asker.post("/api/feedback", json={"message_id": id, "helpful": True, "sender": "u2"}).status_code == 404


def test_a_choice_counts_only_where_it_was_offered(site):
    site.bot.faqs.add(PASSWORD, "Ask your administrator.", key="twin")
    asker = site.client("ask")
    offer = asker.post("/api/ask", json={"text": PASSWORD, "sender": "u1"}).json()
    assert offer["outcome"] == "clarify"
    choice = {"message_id": offer["message_id"], "position": 1}
    assert asker.post("/api/choose", json={**choice, "sender": "u2"}).status_code == 404
    assert asker.post("/api/choose", json={**choice, "sender": "u1"}).json()["faq"] == offer["candidates"][1]["faq"]


def test_an_faqs_life(site):
    admin, path = site.client("admin"), "/api/faqs/shop/parking"
    new = {"key": "shop/parking", "question": "Where can I park?", "answer": "Behind the shop."}
    assert admin.post("/api/faqs", json=new).status_code == 201
    assert admin.post("/api/faqs", json=new).status_code == 409
    assert admin.patch(path, json={"anwser": "Misspelt."}).status_code == 422
    admin.patch(path, json={"answer": "In front.", "add_wordings": ["Is there a car park?"]})
    assert admin.post("/api/ask", json={"text": "Is there a car park?"}).json()["answer"] == "In front."
    assert [faq["key"] for faq in admin.get("/api/faqs", params={"search": "CAR PARK"}).json()] == ["shop/parking"]
    admin.delete(path)
    assert admin.get(path).status_code == 404
    admin.post(f"{path}/restore")
    assert len(admin.post(f"{path}/merge", json={"duplicates": ["hours"]}).json()["wordings"]) > 2
    history = [(step["kind"], step["actor"]) for step in admin.get("/api/history/shop/parking").json()]
    assert history == [(kind, "admin-1") for kind in ("merge", "restore", "remove", "edit", "add")]
    admin.patch("/api/counter-examples", json={"add": ["Where can I bark?"]})
    assert "Where can I bark?" in admin.get("/api/counter-examples").json()


def test_a_proposals_life(site):
    admin, gifts, jobs = site.client("admin"), about(site.bot, "gift"), site.bot.proposals.list()[1]
    path = f"/api/proposals/{gifts.id}"
    assert admin.get("/api/proposals", params={"limit": 1}).json()[0]["id"] == gifts.id
    assert {message["text"] for message in admin.get(path).json()["messages"]} <= set(GIFT_CARDS)
    assert admin.post(f"{path}/preview").json()["answered"] > 0
    assert admin.post(f"{path}/approve").status_code == 422
    assert admin.post(f"{path}/approve", json={"answer": "Yes.", "key": "gifts"}).json()["faq"] == "gifts"
    assert admin.post(f"{path}/dismiss").status_code == 409
    assert admin.post(f"{path}/undo").json()["status"] == "open"
    assert admin.post(f"{path}/merge", json={"others": [jobs.id]}).json()["size"] == gifts.size + jobs.size
    assert [half["size"] for half in admin.post(f"{path}/split").json()] == [gifts.size, jobs.size]
    admin.post(f"{path}/dismiss")
    assert [found["id"] for found in admin.get("/api/proposals", params={"status": "dismissed"}).json()] == [gifts.id]


def test_messages_figures_and_runs(site):
    admin = site.client("admin")
    [message] = admin.get("/api/messages", params={"search": JOBS[1]}).json()["messages"]
    admin.post(f"/api/messages/{message['id']}/correct", json={"faq": "hours"})
    assert JOBS[1] in site.bot.faqs.show("hours").wordings
    assert admin.get("/api/stats").json()["messages"] == len(site.bot.messages.list())
    assert admin.post("/api/runs").status_code == 202
    eventually(lambda: [bool(run["ended_at"]) for run in admin.get("/api/runs").json()] == [True, True])


def test_metrics(site):
    admin = site.client("admin")
    admin.post("/api/ask", json=[{"text": PASSWORD}] * 2)
    lines = admin.get("/metrics").text.splitlines()
    assert 'faqcluster_replies_total{outcome="answer"} 2.0' in lines
    assert f"faqcluster_open_proposals {site.bot.proposals.count():.1f}" in lines
    assert "faqcluster_marks_needed 50.0" in lines
    assert not any("wrong_answer_ratio" in line for line in lines)


def test_schemathesis_finds_no_server_error(site_on_each_engine):
    site = site_on_each_engine
    headers = {"Authorization": f"Bearer {site.bot.access.create_key('admin')[0]}"}
    schema = schemathesis.openapi.from_url(f"{site.url}/openapi.json", headers=headers)
    operations = [found.ok() for found in schema.get_all_operations()]
    assert len(operations) > 20
    real = {"key": ["password", "hours"], "id": [1, 2, site.bot.messages.list(1)[0].id]}

    for operation in operations:
        modes = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

        @settings(max_examples=10, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(case=st.one_of(modes), data=st.data())
        def probe(case, data):
            for name, value in list((case.path_parameters or {}).items()):  # or all would end at "not found"
                case.path_parameters[name] = data.draw(st.sampled_from([*real.get(name, ()), value]))
            case.call_and_validate(base_url=site.url, headers=headers, checks=[not_a_server_error])

        if operation.label != "POST /api/runs":  # it takes no input, and starts a process
            probe()
