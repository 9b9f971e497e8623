import json
import shutil
import zipfile
from pathlib import Path

import pytest

from faqcluster import limits
from faqcluster.errors import InvalidInput, TooLarge
from faqcluster.formats.faqs import read_faqs
from tests.support import CASES

TABLE = "question,answer\nIs it free?,For members.\n"


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile("f.zip", "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, str) else json.dumps(content))
    return Path("f.zip")


@pytest.mark.parametrize(("root", "base"), [("files/dialogflow", None), ("files", "dialogflow")])
def test_a_zipped_agent(tmp_path, root, base):
    [faq] = read_faqs([shutil.make_archive(tmp_path / "agent", "zip", CASES / root, base)]).faqs
    assert (faq.key, faq.answer, faq.source) == ("postage", "Two to four working days.", "agent.zip")


def test_what_an_agent_has_beside_plain_intents():
    def said(*parts):
        return [{"data": [{"text": part} for part in parts]}]

    messages = [{"lang": "de", "speech": "Nein."}, {"lang": "en", "speech": ["One.", "Other."]}, {"speech": "Two."}]
    files = {
        "agent.json": {"language": "en"},
        "intents/a.json": {"name": "ship", "responses": [{"messages": messages}]},
        "intents/a_usersays_en.json": said("Do you ship to ", "Oslo", "?"),
        "intents/a_usersays_de.json": said("Versand?"),
        "intents/b.json": {"name": "ship - yes", "contexts": ["ship-followup"]},
        "intents/b_usersays_en.json": said("yes"),
        "intents/c.json": {"name": "fallback", "fallbackIntent": True},
        "intents/c_usersays_en.json": said("Tell me a joke"),
    }
    found = read_faqs([zipped(files)])
    assert [(f.wordings, f.answer, f.draft) for f in found.faqs] == [
        (["Do you ship to Oslo?"], "One.\n\nTwo.", False),
        (["yes"], None, True),
    ]
    assert (found.counter_examples, "and not de" in found.notes[0]) == (["Tell me a joke"], True)


def test_azures_zip_and_any_other_files():
    header = "Question\tAnswer\tPrompts\tQnaId\n"
    files = {
        "QnAs.tsv": header + 'Delivery\tChoose.\t[{"QnaId":2}]\t1\nAbroad?\tTo Norway.\t[]\t2\n',
        "more/QnAs.tsv": header + "Gifts?\tWe wrap.\t[]\t2\n",
        "Settings.tsv": "Setting\tValue\nDefaultAnswer\tNo answer found\nLanguage\ten\n",
        "Synonyms.tsv": "",
        "README.md": "## What is this?\nOur export.",
        "__MACOSX/._QnAs.tsv": "\0\5",
    }
    found = read_faqs([zipped(files)])
    assert [faq.question for faq in found.faqs] == ["Delivery", "Abroad?", "Gifts?"]
    assert [faq.question for faq in found.faqs if faq.external_id in found.faqs[0].follow_ups] == ["Abroad?"]
    assert len(found.notes) == 3


def test_a_broken_file_stops_its_whole_archive():
    with pytest.raises(InvalidInput, match=r"b\.json, line 1 is not valid JSON"):
        read_faqs([zipped({"a.csv": TABLE, "b.json": "[{"})])


def test_nothing_is_unpacked_outside_the_temporary_folder(tmp_path):
    assert read_faqs([zipped({f"../../..{tmp_path}/escaped.csv": TABLE})]).faqs
    assert not (tmp_path / "escaped.csv").exists()


@pytest.mark.parametrize(("limit", "message"), [("UNPACKED_BYTES", "unpacks to more"), ("ARCHIVE_FILES", "files")])
def test_an_archive_past_a_limit_is_refused(monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(TooLarge, match=message):
        read_faqs([zipped({"a.csv": TABLE, "b.csv": TABLE})])


def test_a_compression_without_a_bound_on_memory_is_refused():
    with pytest.raises(InvalidInput, match="unusual compression"):
        read_faqs([zipped({"a.csv": TABLE}, zipfile.ZIP_BZIP2)])
