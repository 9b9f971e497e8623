"""Logs that have both sides of a conversation. All texts are model-written."""

import json
from datetime import UTC, datetime

import pytest

from faqcluster.errors import InvalidInput
from tests.formats.logs import read_messages, read_turns


def sides(path, **options):
    return [(turn.message.text, turn.by_agent) for turn in read_turns(path, **options)]


def senders(path, **options):
    return [message.sender for message in read_messages(path, **options)]


@pytest.mark.parametrize(
    ("header", "customer", "agent", "bot"),
    [
        ("Role", "user", "human", "assistant"),
        ("speaker", "CUSTOMER", "Live Agent", "Virtual Agent"),
        ("author_type", "end-user", "admin", "system"),
        ("type", "visitor", "operator", "bot"),
        ("from", "u17", "agent_4", "Shop Bot"),
        ("sender", "client", "support", "chatbot"),
        ("direction,is_bot", "inbound,0", "outbound-api,0", "outbound-api,1"),
        ("inbound,author", "TRUE,ann", "false,tom", "False,bot"),
        ("from_me,role", "0,", "1.0,", "1,ai"),
    ],
)
def test_who_speaks(saved, header, customer, agent, bot):
    path, notes = saved("log.csv", f"{header},text\n{customer},q\n{bot},b\n{agent},a\n"), []
    assert sides(path, notes=notes) == [("q", False), ("a", True)]
    assert notes == ["log.csv, row 3: written by a bot, so skipped."]


@pytest.mark.parametrize(
    "content",
    [
        "sender,text\nsupport@example.org,q\nagentur7,q\n",
        "type,text\ntext,q\nsystem,q\n",
        "user_type,text\nguest,q\npremium,q\n",
        "role,text\nstudent,q\nstudent,q\n",
        "session,user,text\n1,ann,q\n2,bob,q\n",
    ],
)
def test_a_log_of_customers_alone_stays_one(saved, content):
    assert sides(saved("log.csv", content)) == [("q", False)] * 2


@pytest.mark.parametrize(
    ("content", "column", "customer", "agent"),
    [
        ("speaker,text\nA,q\nB,a\n", "speaker", "A", "B"),
        ("role,text\nuser,q\nMia,a\n", "role", "user", "Mia"),
        ("conversation_id,author,text\n1,Ann,q\n1,Acme,a\n", "author", "Ann", "Acme"),
        ("sender,text\ncustomer,q\nMia,a\n", "sender", "customer", "Mia"),
    ],
)
def test_sides_that_cannot_be_told_apart_are_asked_for(saved, content, column, customer, agent):
    path = saved("log.csv", content)
    with pytest.raises(InvalidInput, match=f"column '{column}'.* '{customer}', '{agent}'.*--speaker"):
        sides(path)
    for named in {customer: "customer"}, {agent.lower(): "agent"}:
        assert sides(path, speakers=named) == [("q", False), ("a", True)]
    assert sides(path, columns={"speaker": ""}) == [("q", False), ("a", False)]


def test_a_strange_speaker_far_down_is_not_taken_for_a_customer(saved):
    with pytest.raises(InvalidInput, match="'supervisor'"):
        sides(saved("log.csv", "role,text\n" + "user,q\n" * 1500 + "supervisor,a\n"))


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("chat_id,sender,text\nk1,customer,q\nk1,agent,a\nk2,customer,q\n", {}, ["k1", "k2"]),
        ("chat_id,sender,user_id,text\nk1,customer,u1,q\nk2,customer,u1,q\n", {}, ["u1", "u1"]),
        ("sender,text\ncustomer,q\nagent,a\ncustomer,q\n", {}, [None, None]),
        ("chat_id,sender,text\nk1,A,q\nk1,B,a\nk2,A,q\n", {"speakers": {"B": "agent"}}, ["k1", "k2"]),
        ("chat_id,text\nk1,q\n", {"columns": {"sender": ""}}, [None]),
    ],
)
def test_a_role_is_no_sender(saved, content, options, expected):
    assert senders(saved("log.csv", content), **options) == expected


CHAT = [{"role": "user", "content": "q"}, {"role": "assistant", "content": "b"}, {"role": "agent", "content": "a"}]
IN_PARTS = [turn | {"content": [{"type": "text", "text": turn["content"]}]} for turn in CHAT]
BY_AUTHOR = [{"author": {"type": turn["role"], "id": "k1"}, "body": turn["content"]} for turn in CHAT]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "document",
    [
        [{"id": "k1", "messages": CHAT}],
        {"user_id": "k1", "turns": IN_PARTS},
        {"count": 1, "results": [{"session_id": "k1", "labels": [{"name": "x"}], "messages": CHAT}]},
        {"data": BY_AUTHOR},
    ],
)
def test_conversations_nested_in_json(saved, document, indent):
    for name in "log.json", "log":
        path = saved(name, json.dumps(document, indent=indent))
        assert (sides(path), senders(path)) == ([("q", False), ("a", True)], ["k1"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text\nq\n"),
        ("a.log", "id;text\n1;q\n"),
        ("a.txt", "q\n"),
        ("a.jsonl", '{"text": "q"}\n'),
        ("a.json", '[\n"q"]\n'),
    ],
)
def test_a_code_fence_is_no_message(saved, name, content):
    assert sides(saved(name, f"\n```csv\r\n{content}```\n\n")) == [("q", False)]


def test_a_code_fence_in_a_message_stays(saved):
    assert sides(saved("a.csv", 'text\n"see\n```\nx\n```\n"\n')) == [("see\n```\nx\n```\n", False)]


def test_only_whole_entities_are_decoded(saved):
    path = saved("a.txt", "it&#39;s &lt;3 &amp; example.org?a=1&copy=2 R&D;")
    assert sides(path) == [("it's <3 & example.org?a=1&copy=2 R&D;", False)]


@pytest.mark.parametrize("timezone", [None, "America/Los_Angeles"])
def test_a_row_from_the_future_takes_the_time_of_one_nearby(saved, timezone):
    times, notes = ["9999-12-31 23:59", "2025-03-01T00:00Z", "2025-03-02T00:00Z", "2205-03-02"], []
    found = read_messages(saved("a.csv", "time,text\n" + ",q\n".join([*times, ""])), timezone=timezone, notes=notes)
    assert [message.sent_at for message in found] == [datetime(2025, 3, day, tzinfo=UTC) for day in (1, 1, 2, 2)]
    assert notes == ["a.csv, rows 2, 5: dated in the future, so given the time of a row nearby."]


def user(intent=None, *commands):
    parsed = {"intent": {"name": intent}, "commands": [{"command": command} for command in commands]}
    return {"event": "user", "text": "q", "parse_data": parsed}


def action(name, **more):
    return {"event": "action", "name": name, **more}


@pytest.mark.parametrize(
    ("events", "handled"),
    [
        ([user("greet"), action("utter_greet", policy="RulePolicy", confidence=1.0)], True),
        ([user("greet"), action("utter_greet", policy="TEDPolicy", confidence=0.6)], True),
        ([user("back"), action("action_back"), {"event": "rewind"}], True),
        ([user("out_of_scope"), action("utter_cannot_help")], False),
        ([user("out_of_scope/other"), action("utter_cannot_help")], False),
        ([user("greet"), action("action_my_fallback")], False),
        ([user("greet"), action("action_sorry", policy="policy_1_RulePolicy", confidence=0.3)], False),
        ([user("greet"), action("action_sorry"), {"event": "rewind"}], False),
        ([user(None, "start flow")], True),
        ([user(None, "set slot")], True),
        ([user("nlu_fallback", "noop")], False),
        ([user(None, "cannot handle")], False),
        ([user(None, "set slot", "knowledge")], False),
        ([user(None, "start flow"), {"event": "flow_started", "flow_id": "pattern_cannot_handle"}], False),
        ([user(None)], False),
    ],
)
def test_what_rasa_handled(saved, events, handled):
    [message] = read_messages(saved("a.json", json.dumps({"sender_id": "s", "events": events})))
    assert (message.sender, message.handled) == ("s", handled)


def test_each_shape_of_a_rasa_dump(saved):
    events = [user("greet"), {"event": "bot", "text": "b"}, {"event": "agent", "text": "a"}]
    trackers = [{"sender_id": sender, "slots": {}, "events": events} for sender in ("s", "t")]
    lines = [event | {"sender_id": sender} for sender in ("s", "t") for event in events]
    for content in json.dumps(trackers), *("\n".join(map(json.dumps, each)) for each in (trackers, lines)):
        path = saved("a.json", content)
        assert (sides(path), senders(path)) == ([("q", False), ("a", True)] * 2, ["s", "t"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.txt", "Customer: q\nBot: b\nAgent: a\nmore\nNote this: a\n"),
        ("log.txt", "[10:01] Visitor: q\n\n[10:02] Agent Mia: a\nmore\nNote this: a\n"),
        ("log.csv", "session,message\n1,User: q\n1,Support: a\n1,more\n1,Note this: a\n"),
    ],
)
def test_a_speaker_before_the_text(saved, name, content):
    path = saved(name, content)
    assert sides(path) == [("q", False), ("a", True), ("more", True), ("Note this: a", True)]
    assert not any(by_agent for _, by_agent in sides(path, columns={"speaker": ""}))


def test_a_name_before_the_text_is_asked_for_and_a_subject_stays(saved):
    path = saved("log.txt", "Customer: q\nMia: a\n")
    with pytest.raises(InvalidInput, match="'Customer', 'Mia'"):
        sides(path)
    assert sides(path, speakers={"Mia": "agent"}) == [("q", False), ("a", True)]
    for lines in ["Support: q", "q"], ["Billing: q", "Delivery: q"]:
        assert sides(saved("log.txt", "\n".join(lines))) == [(line, False) for line in lines]


def test_a_user_opposite_a_contact_is_an_agent(saved):
    assert sides(saved("log.csv", "sender_type,text\nContact,q\nUser,a\n")) == [("q", False), ("a", True)]


def test_display_names_tell_the_sides_but_are_no_senders(saved):
    path = saved("log.csv", "chat,name,text\nk1,Jo,q\nk1,Acme,a\nk2,Jo,q\nk2,Acme,a\n")
    with pytest.raises(InvalidInput, match="column 'name'"):
        sides(path)
    assert senders(path, speakers={"Acme": "agent"}) == ["k1", "k2"]


@pytest.mark.parametrize("time", ["[12/01/2026, 10:00:01] ", "1/12/26, 9:05\u202fAM - "])
def test_a_chat_apps_export_asks_who_is_who(saved, time):
    path = saved("chat.txt", f"{time}Jo Smith: q\n{time}Acme: a\nmore\n")
    with pytest.raises(InvalidInput, match="'Acme', 'Jo Smith'"):
        sides(path)
    assert sides(path, speakers={"Acme": "agent"}) == [("q", False), ("a", True), ("more", True)]
