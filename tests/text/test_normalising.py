import pytest
from hypothesis import given
from hypothesis import strategies as st

from faqcluster.text.normalising import normalise, storable, words


@pytest.mark.parametrize(
    "text",
    [
        "I can't log in",
        "  I  CAN’T\tlog\nin ",
        "Ｉ ｃａｎ＇ｔ　ｌｏｇ ｉｎ",
        "\ufeffi can't l\xadog\xa0in",
        "i can't\x00log in",
    ],
)
def test_spellings_of_one_text_have_one_form(text):
    assert normalise(storable(text)) == "i can't log in"


@given(st.text(st.characters(exclude_categories=[]) | st.sampled_from("eEİ\u0301\u0308\u030c\u200b\xadJẞ")))
def test_any_text_becomes_storable_and_normalises_once(text):
    form = normalise(storable(text))
    assert b"\x00" not in form.encode()
    assert normalise(form) == form


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("can't pay, e47?", ["can't", "pay", "e47"]),
        ("où est l'été?", ["où", "est", "l'été"]),
        ("iphone怎么退货", ["iphone", "怎么", "么退", "退货"]),
        ("मेरा खाता", ["मेरा", "खाता"]),
        ("👍 ...", []),
    ],
)
def test_words(text, expected):
    assert words(text) == expected
