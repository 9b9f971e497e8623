"""The examples are model-written. Card numbers and IBANs are the issuers' published test values."""

import subprocess
import sys

import phonenumbers
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faqcluster.errors import InvalidInput
from faqcluster.text.normalising import normalise
from faqcluster.text.redaction import PLACEHOLDER, Redactor
from tests.support import CASES, read_csv

redact = Redactor()

DETAILS = {
    "[email]": [
        "user@example.org",
        "First.O'Last+shop@mail.example.co.uk",
        "jürgen@müller.example",
        "ｕｓｅｒ＠ｅｘａｍｐｌｅ．ｏｒｇ",
        "4155552671@sms.example.org",
        "us\u200ber@example.org",
        "some.user%40example.org",
        "some%2Buser%2540example%2Eorg",
        "some.user(at)example.org",
    ],
    "[digits]": [
        "4155552671",
        "07400123456",
        "02079460958",
        "13812345678",
        "00442079460958",
        "447400123456",
        "078-05-1120",
    ],
    "[phone]": [
        "+44 20 7946 0958",
        "+44 (0)20 7946 0958",
        "(+44) 20 7946 0958",
        "+442079460958",
        "+44 7700 900123",
        "+1 555 123 4567",
        "+33.6.12.34.56.78",
        "0044 20 7946 0958",
        "(415) 555-2671",
        "415-555-2671",
        "555.123.4567",
        "1-800-555-0199",
        "020 7946 0958",
        "0207 946 0958",
        "0171/2345678",
        "030 12345678",
        "06 12 34 56 78",
        "06.12.34.56.78",
        "(02) 9876 5432",
        "090-1234-5678",
        "98765 43210",
        "8 (912) 345-67-89",
        "(11) 96123-4567",
        "＋４４ ２０ ７９４６ ０９５８",
        "+٤٤ ٢٠ ٧٩٤٦ ٠٩٥٨",
        "415\u2011555\u20112671",
        "020\xa07946\xa00958",
    ],
    "[card]": [
        "4111111111111111",
        "4111 1111 1111 1111",
        "5555-5555-5555-4444",
        "5555 - 5555 - 5555 - 4444",
        "2223 0031 2200 3222",
        "3782 822463 10005",
        "30569309025904",
        "6011.1111.1111.1117",
        "４１１１　１１１１　１１１１　１１１１",
    ],
    "[iban]": [
        "DE89370400440532013000",
        "DE89 3704 0044 0532 0130 00",
        "gb82 west 1234 5698 7654 32",
        "FR14-2004-1010-0505-0001-3M02-606",
        "BE68 5390 0754 7034",
        "NO9386011117947",
    ],
}
EVERY_DETAIL = [(detail, placeholder) for placeholder, details in DETAILS.items() for detail in details]

SURVIVORS = [
    "order 1234567890",
    "order 4155552671",
    "my order number is 07400123456",
    "Order no. 415-555-2671",
    "#100-2345678-1234567",
    "where is 403-1234567-1234567",
    "#4155552671",
    "ORD-415-555-2671",
    "INV-2024-000123",
    "error E47 and 0x80070005",
    "SKU 0123456789",
    "barcode 4006381333931",
    "ISBN 978-3-16-148410-0",
    "1Z999AA10123456784",
    "1Z 999 AA1 01 2345 6784",
    "9400 4111 1111 1111 1111 90",
    "9400111899223197428490",
    "IMEI 356938035643809",
    "4111 1111 1111 1112",
    "DE89 3704 0044 0532 0130 01",
    "on 2024-01-15 10:30:00",
    "call me on 01.02.2024 10:30",
    "from 01/02/2024 - 03/02/2024",
    "1,234,567.89 or 1.234.567,89 or $4155552671 or 612 345 678 €",
    "a balance of +1234567.89",
    "192.168.100.200",
    "version 10.0.19045.3803 with react@18.2.0",
    "sizes 36 38 40 42 44",
    "zip 02134-1234",
    "550e8400-e29b-41d4-a716-446655440000",
    "I called about 12345678",
    "@support 12345",
    "订单号是13812345678",
    "my case number is 4155552671",
    "order 403-3056930-9025904",
    "the desk is 800 600 1200 cm",
    "20% off 100%",
    "the dimensions are 800 600 1200",
    "what password is best",
    "my boarding pass is blue",
    "I entered my pin 3 times and the pin error is 1251",
    "the pin for my card fails and order is 1251",
    "a 30 pin adapter, spin 1200",
    "the security code takes 120 seconds",
    "my password is wrong",
    "My password is expired, and the old password was incorrect.",
    "my password is being rejected",
    "my password is too short",
    "the password is case-sensitive?",
    "must the password be 8 characters",
    'it says my password is "invalid"',
    "forgot password: how do I get a new one",
    "password reset 2024 failed",
    "I want my password to work",
    "password - help!",
    "mein Passwort ist falsch",
    "what is my password",
]


@pytest.mark.parametrize(("detail", "placeholder"), EVERY_DETAIL)
@pytest.mark.parametrize("sentence", ["{}", "it is {}.", "use '{}' from now on", "Hi,\n{}\nthanks", "我的是{}，谢谢"])
def test_a_detail_goes_and_the_rest_stays(sentence, detail, placeholder):
    assert redact(sentence.format(detail)) == sentence.format(placeholder)


@pytest.mark.parametrize("text", SURVIVORS)
def test_references_dates_and_amounts_survive(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("call me on 555-0123", "call me on [phone]"),
        ("my phone number is 1234567890", "my phone number is [phone]"),
        ("order 1234567890, mobile-9876543210", "order 1234567890, mobile-[phone]"),
        ("where is my order? 020 7946 0958", "where is my order? [phone]"),
        ("the phone for my account is 4155552671", "the phone for my account is [phone]"),
        ("order 12345 +44 20 7946 0958", "order 12345 [phone]"),
        ("020 7946 0958 / 020 7946 0959", "[phone] / [phone]"),
        ("+1 415 555 2671 24 hours a day", "[phone] 24 hours a day"),
        ("415-555-2671x12", "[phone]x12"),
        ("+44 20 7946 0958, 12345678", "[phone], 12345678"),
        ("4111 1111 1111 1111 12/29 123", "[card] 12/29 [secret]"),
        ("pin 1234 4111 1111 1111 1111", "pin [secret] [card]"),
        ("4111 1111 1111 1111 5555 5555 5555 4444", "[card] [card]"),
        ("BE68 5390 0754 7034 from me", "[iban] from me"),
        ("a@example.org,b@example.org", "[email],[email]"),
        ("用户@例子.测试", "[email]"),
        ("where is 4155552671", "where is [digits]"),
        ("4155552671 is the order that I mean", "[digits] is the order that I mean"),
        ("about my order: 020 7946 0958", "about my order: [digits]"),
        ("about my order. 4155552671", "about my order. [digits]"),
        ("just in case 07400123456", "just in case [digits]"),
        ("flat 12 34 (415) 555-2671", "flat 12 34 [phone]"),
        ("order #58213 415 555 2671", "order #58213 [phone]"),
        ("order 58213 4155552671 12", "order 58213 [digits] 12"),
        ("after 5 0207 946 0958", "after 5 [phone]"),
        ("on 2024-01-15 020 7946 0958", "on 2024-01-15 [phone]"),
        ("?tel=%2B44%2020%207946%200958&x=1", "?tel=[phone]&x=1"),
        ("amex378282246310005ok", "amex[card]ok"),
        ("toGB82WEST12345698765432thanks", "to[iban]thanks"),
        ("CVC:1234", "CVC:[secret]"),
        ("cvv737 exp 12/27", "cvv[secret] exp 12/27"),
        ("the security code on the back of my card is 737.", "the security code on the back of my card is [secret]."),
        ("change my PIN from 1251 to 9876", "change my PIN from [secret] to [secret]"),
        ("my pin number is 1 2 5 1", "my pin number is [secret]"),
        ("1251 is my pin", "[secret] is my pin"),
        ("the verification code 482 913 fails", "the verification code [secret] fails"),
        ("user: bob pass: Hunter2", "user: bob pass: [secret]"),
        ("my password's letmein.", "my password's [secret]."),
        ("the 3 digit code is 737", "the 3 digit code is [secret]"),
        ("pw: sunshine", "pw: [secret]"),
        ("my password is sunshine but it fails", "my password is [secret] but it fails"),
        ('my password is "correct horse staple".', 'my password is "[secret]".'),
        ("my password Hunter2! does not work", "my password [secret] does not work"),
        ("the password for my account is tr0ub4dor, why", "the password for my account is [secret], why"),
        ("I changed my password from abc123 to Xy_zzy", "I changed my password from [secret] to [secret]"),
        ("I used hunter22 as my password", "I used [secret] as my password"),
        ("mein Passwort ist Geheim123", "mein Passwort ist [secret]"),
        ("social security number: 078 05 1120", "social security number: [secret]"),
        ("ssn 078051120", "ssn [secret]"),
        ("my national insurance number is QQ 12 34 56 C", "my national insurance number is [secret]"),
    ],
)
def test_what_stands_around_a_number_decides(text, redacted):
    assert redact(text) == redacted


@pytest.mark.parametrize("case", read_csv(CASES / "redaction.csv"), ids=lambda case: case["text"])
def test_hard_cases(case):
    assert (case["part"] in redact(case["text"])) == (case["expect"] == "stays")


def test_matching_ignores_the_neutral_placeholders():
    assert normalise(redact("Where is 4155552671 now? My pin is 1251")) == "where is now? my pin is"


def test_every_country_is_known_by_its_code_or_after_a_label():
    for region in sorted(phonenumbers.SUPPORTED_REGIONS):
        number = phonenumbers.example_number_for_type(region, phonenumbers.PhoneNumberType.MOBILE)
        if number and len(str(number.national_number)) >= 7:
            international, national = (
                phonenumbers.format_number(number, style)
                for style in (phonenumbers.PhoneNumberFormat.INTERNATIONAL, phonenumbers.PhoneNumberFormat.NATIONAL)
            )
            assert redact(f"try {international} today") == "try [phone] today", region
            assert redact(f"phone: {national}") == "phone: [phone]", region


def test_owners_add_patterns():
    redactor = Redactor([r"(?i)cust-\d+", r"(?<=nickname is )\S+"])
    assert redactor("CUST-42 here, nickname is hunter2") == "[redacted] here, nickname is [redacted]"


def test_a_pattern_touches_neither_placeholders_nor_empty_matches():
    assert Redactor([r"[a-z]*"])("OK so a@example.org") == "OK [redacted] [email]"


def test_a_bad_pattern_is_named():
    with pytest.raises(InvalidInput, match=r"'\(cust'"):
        Redactor(["(cust"])


@settings(max_examples=500)
@given(
    st.lists(
        st.sampled_from([detail for detail, _ in EVERY_DETAIL])
        | st.sampled_from([*SURVIVORS, " ", " ", "-", "phone ", "order ", "[phone]", "pin ", "password is "])
        | st.text("0123456789 +-.@(a", max_size=12)
        | st.text(max_size=3),
        max_size=6,
    ).map("".join)
)
def test_redacting_twice_changes_nothing(text):
    for redactor in (redact, Redactor([r"E\d\d"])):
        assert redactor(redactor(text)) == redactor(text)


@pytest.mark.parametrize("unit", ["1", "1 ", "a", "a.", "a@", "ab12 ", "4111 ", "+1", "(0", "０-", "phone ", "\ud800"])
def test_long_runs_do_not_hide_a_detail(unit):
    assert redact(unit * (10_000 // len(unit)) + ", user@example.org").endswith(", [email]")


def test_placeholders_are_recognised():
    assert all(PLACEHOLDER.fullmatch(placeholder) for placeholder in [*DETAILS, "[secret]", "[redacted]"])


def test_an_ordinary_message_imports_no_library():
    code = """
import sys
from faqcluster.text.redaction import Redactor
Redactor()("a@example.org says that error E47 came up 3 times in order 1234567890")
assert not {"phonenumbers", "stdnum"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
