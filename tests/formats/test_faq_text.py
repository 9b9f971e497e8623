"""FAQs in running text: Markdown, plain text and web pages."""

import json

import pytest

from faqcluster import limits
from faqcluster.errors import TooLarge
from faqcluster.formats.faqs import read_faqs

PAIRS = [("How long does postage take?", "Two days."), ("Can I send it back?", "Yes, within 30 days.")]
CHROME = """<!doctype html><html><head><title>Why us?</title><style>h3 {{}}</style></head><body>
<header><h1>Shop</h1><nav><button aria-expanded="false">Need help?</button></nav></header>
<div><h2>Frequently asked questions</h2><div>{}</div><div><p>Sign up for our newsletter.</p></div></div>
<footer><h3>Still curious?</h3><p>All rights reserved.</p></footer><script>let a = "<h3>No?</h3>"</script>"""


def pairs(path):
    return [(faq.question, faq.answer) for faq in read_faqs([path]).faqs]


def filled_in(form, between=""):
    return between.join(form.format(q=question, a=answer, n=n) for n, (question, answer) in enumerate(PAIRS, 1))


@pytest.mark.parametrize("top", ["", "# Help\n\n## Postage\n\n", "# Any questions?\n\n"])
@pytest.mark.parametrize(
    "form",
    [
        "### {q}\n{a}\n",
        "###\xa0{q}\n\n{a}\n",
        "###{q}\n\n{a}\n\n---\n",
        "### {n}. {q}\n\n**Answer:** {a}\n",
        "**{q}**\n\n{a}\n",
        "__{q}__\n{a}\n",
        "**Q: {q}**  \n**A:** {a}\n",
        "**Q{n}:** {q}\n\nA{n}: {a}\n",
        "Q: {q}\nA: {a}",
        "{n}. **{q}**\n\n    {a}\n",
        "- **{q}** {a}",
        "* **Q:** {q}\n* **A:** {a}",
        "<b>{q}</b><br>\n{a}\n",
        "{q}\n{a}\n",
        "> {q}\n\n{a}\n",
        "<details><summary><b>{q}</b></summary>\n<p>{a}</p>\n</details>\n",
        "<details open>\n  <summary>\n    <h4>{q}</h4>\n  </summary>\n\n  {a}\n\n</details>\n",
        '<a name="q{n}"></a>\n<h3 id="x">{q}</h3>\n\n{a}\n<!-- **Old?** -->\n',
        "| {q} | {a} |",
    ],
)
def test_markdown_questions_in_any_form(saved, top, form):
    assert pairs(saved("help.md", top + filled_in(form, "\n"))) == PAIRS


def test_a_text_file_of_questions_and_answers(saved):
    assert pairs(saved("help.txt", filled_in("{q}\r\n{a}\r\n", "\r\n"))) == PAIRS
    table = saved("table.txt", "key,question\na,Where?\nb,my order\nc,When?\nd,my parcel\n")
    assert [faq.key for faq in read_faqs([table]).faqs] == ["a", "b", "c", "d"]


def test_what_belongs_to_an_answer_stays_in_it(saved):
    answer = "**Note:**\n\nUse `<details>` and `<br>`.\n\n```\n**Is it code?**\n```\n\n**Still stuck?**\n\nWhy not ask?"
    text = f"## How?\n\n{answer}\n\n## When?\n\n**At any time of day**\n\n"
    text += "<details><summary>More</summary>Or night.</details>"
    assert pairs(saved("help.md", text)) == [("How?", answer), ("When?", "At any time of day\n\nMore\n\nOr night.")]


def test_bold_lines_are_sections_statements_or_parts_of_answers(saved):
    text = "**Postage**\n\n**Is it free?**\n\n**Yes.**\n\n**Tip**\n\nOrder two.\n\n**Returns**\n\n**Can I?**\n\nDo.\n\n"
    assert pairs(saved("help.md", text + "**My kettle is broken**\n\nWrite to us.")) == [
        ("Is it free?", "**Yes.**\n\n**Tip**\n\nOrder two."),
        ("Can I?", "Do."),
        ("My kettle is broken", "Write to us."),
    ]


@pytest.mark.parametrize(
    "body",
    [
        filled_in("<h3>{q}<a href='#q{n}'>¶</a></h3>\n<p>{a}"),
        filled_in("<details><summary>{q}<svg><title>Open</title></svg></summary><div>{a}</div></details>"),
        filled_in("<details><summary><h3>{q}</h3><span aria-hidden=true>expand_more</span></summary>{a}</details>"),
        "<dl>" + filled_in("<dt>{q}<dd>{a}") + "</dl>",
        "<ol>" + filled_in("<li><h4>{q}</h4>{a}</li>") + "</ol>",
        "<ul>" + filled_in("<li><strong>{q}</strong><br>{a}</li>") + "</ul>",
        filled_in("<p><b>Q: {q}</b></p><p>A: {a}</p><hr>"),
        filled_in("<div><button aria-expanded=false>{q}</button><div aria-hidden=true hidden>{a}</div></div>"),
        filled_in("<div class=faq-item><div class=faq-question>{q}</div><div class=faq-answer>{a}</div></div>"),
        filled_in("<div itemtype='https://schema.org/Question'><span itemprop=name>{q}</span><div>{a}</div></div>"),
        "<table><tr><th>Question<th>Answer" + filled_in("<tr><td>{q}<td>{a}") + "</table>",
    ],
)
def test_a_pages_questions_in_any_form_and_none_of_its_chrome(saved, body):
    assert pairs(saved("help.html", CHROME.format(body))) == PAIRS


def test_an_accordions_title_need_not_ask_and_other_buttons_are_dropped(saved):
    item = "<div><button class='toggle {n}'>{q}</button><div>{a}<button class=print>Print</button></div></div>"
    body = filled_in(item) + item.format(q="My kettle is broken", a="Write to us.", n=3)
    assert pairs(saved("help.html", CHROME.format(body))) == [*PAIRS, ("My kettle is broken", "Write to us.")]


def test_a_page_that_declares_only_some_of_its_faqs(saved):
    declared = {"@type": "FAQPage", "mainEntity": {"name": PAIRS[0][0], "acceptedAnswer": {"text": PAIRS[0][1]}}}
    page = f'<script type="application/ld+json">{json.dumps(declared)}</script>' + filled_in("<h3>{q}</h3>{a}")
    assert pairs(saved("help.html", page)) == PAIRS


ANSWER = """<p><font color=red>First</font>   read
the <a href="../terms">terms</a>:</p><hr><ol start=2><li>Pack <em>it</em><ul><li>well</ul><li>Post it</ol>
<p>Or write to <a href="mailto:help@shop.example">help@shop.example</a>.<br>Thanks&nbsp;&amp; bye"""
CLEAN = """First read the terms (https://shop.example/terms):

2. Pack it
   - well
3. Post it

Or write to help@shop.example.
Thanks & bye"""


@pytest.mark.parametrize("place", ["page", "linked data", "escaped linked data"])
def test_html_becomes_clean_text(saved, place):
    text = ANSWER.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;") if "escaped" in place else ANSWER
    data = json.dumps({"@type": "FAQPage", "mainEntity": [{"name": "How?", "acceptedAnswer": {"text": text}}]})
    body = f"<h2>How?</h2>{text}" if place == "page" else f'<script type="application/ld+json">{data}</script>'
    assert pairs(saved("f.html", f'<link rel=canonical href="https://shop.example/help/faq">{body}')) == [
        ("How?", CLEAN)
    ]


def test_links_that_cannot_be_resolved_get_a_note(saved):
    found = read_faqs([saved("f.html", "<h2>How?</h2><a href='/terms'>So</a>")])
    assert (found.faqs[0].answer, "links are relative" in found.notes[-1]) == ("So (/terms)", True)


def test_a_table_has_html_cleaned_but_keeps_a_mention_of_a_tag(saved):
    path = saved("f.csv", "question,answer\nHow?,<p>So.</p><p>Or <b>so</b>.</p>\nWhy?,Type <b> or <script>.\n")
    assert pairs(path) == [("How?", "So.\n\nOr so."), ("Why?", "Type <b> or <script>.")]


def test_a_page_past_a_limit_is_refused_and_one_just_within_is_read(saved):
    with pytest.raises(TooLarge, match="tags"):
        read_faqs([saved("f.html", "<p>" * (limits.TAGS_IN_PAGE + 1))])
    with pytest.raises(TooLarge, match="nested"):
        read_faqs([saved("f.html", "<div>" * limits.NESTING_IN_PAGE)])
    assert pairs(saved("f.html", "<div>" * (limits.NESTING_IN_PAGE - 4) + "<h2>Why?</h2>So.")) == [("Why?", "So.")]


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("help.md", "Q. {q}\n\nA. {a}\n\n"),
        ("help.md", "### {q}\n{a}\n\n[⬆ Back to top](#faq)\n\n---\n\n"),
        ("help.html", '<h3>{q}</h3><p><b>A.</b> {a}</p><a href="#top">Back to top</a>'),
    ],
)
def test_an_answer_loses_its_label_and_its_link_to_the_top(saved, name, form):
    assert pairs(saved(name, filled_in(form))) == PAIRS


def test_a_lettered_list_keeps_its_first_letter(saved):
    assert pairs(saved("help.md", "## Which plans?\nA. Basic\nB. Pro\n")) == [("Which plans?", "A. Basic\nB. Pro")]


@pytest.mark.parametrize("title", ['<div role="button">{}</div>', '<p class="faq-item__title">{}</p>'])
def test_an_accordion_item_need_not_ask(saved, title):
    items = [*PAIRS, ("My parcel is late", "Write to us.")]
    page = "".join(f"<div>{title.format(question)}<div>{answer}</div></div>" for question, answer in items)
    assert pairs(saved("help.html", page)) == items


def test_what_a_page_asks_its_reader_is_no_faq(saved):
    page = "<h1>Got questions?</h1>Read on.{}<h3>Still have questions?</h3>Write.<h3>Was this page helpful?</h3>Yes"
    assert pairs(saved("help.html", page.format(filled_in("<h3>{q}</h3><p>{a}</p>")))) == PAIRS
