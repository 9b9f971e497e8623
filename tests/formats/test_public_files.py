"""Other products' own sample files. The expected FAQs come from reading each file in the plainest way."""

import csv
import json
import re

import openpyxl
import pytest
import yaml

from faqcluster.errors import InvalidInput
from faqcluster.formats.faqs import read_faqs

TABLES = {  # FAQs, drafts
    "azure_samples/Multiturn-Surface-Pro.xlsx": (20, 0),
    "azure_samples/SampleActiveLearning.tsv": (21, 0),
    "azure_samples/SampleQnAs.tsv": (11, 0),
    "azure_samples/SampleQnAs.xlsx": (11, 0),
    "azure_samples/SampleV2QnAs.tsv": (11, 0),
    "azure_samples/SampleV2QnAs.xlsx": (11, 0),
    "azure_samples/basic-kb.tsv": (16, 0),
    "botbuilder_samples/CustomQA.tsv": (156, 3),
    "botbuilder_samples/QnAMaker.tsv": (2, 0),
    "botbuilder_samples/smartLightFAQ.tsv": (9, 0),
    "covid_qa/faq_covidbert.csv": (210, 0),
}


@pytest.fixture
def files(public):
    return public / "faq_files"


def rows(path):
    if path.suffix == ".xlsx":
        return [[str(cell or "") for cell in row] for row in openpyxl.load_workbook(path).active.values]
    with path.open(encoding="utf-8-sig") as stream:
        return list(csv.reader(stream, delimiter="\t" if path.suffix == ".tsv" else ","))


def pairs(found):
    return {(wording, faq.answer or "") for faq in found.faqs for wording in faq.wordings}


@pytest.mark.parametrize("name", TABLES)
def test_tables(files, name):
    found = read_faqs([files / name])
    assert (len(found.faqs), sum(faq.draft for faq in found.faqs)) == TABLES[name]
    assert pairs(found) == {(row[0].strip(), row[1].replace("\\n", "\n").strip()) for row in rows(files / name)[1:]}


def test_answers_in_html(files):
    path = files / "azure_samples/QnA Maker Sample FAQ.xlsx"
    found = read_faqs([path]).faqs
    assert [faq.question for faq in found] == [row[0].strip() for row in rows(path)[1:]]
    assert not any(re.search("</?[a-z]+>", faq.answer) for faq in found)


@pytest.mark.parametrize("name", ["blog-samples.json", "blog-samples-final.json"])
def test_qnabot_json(files, name):
    path = files / "aws_qnabot" / name
    items = json.loads(path.read_text("utf-8-sig"))["qna"]
    found = [(faq.key, faq.wordings, faq.answer) for faq in read_faqs([path]).faqs]
    assert found == [(item["qid"], [q.strip() for q in item["q"]], item["a"].strip()) for item in items]


def test_qnabot_sheet(files):
    path = files / "aws_qnabot/sample.xlsx"
    _, whole, _, unanswered, keyless = rows(path)
    found = read_faqs([path])
    assert [(faq.key or "", *faq.wordings, faq.answer or "", faq.draft) for faq in found.faqs] == [
        (*whole[:4], False),
        (*unanswered[:4], True),
        (*keyless[:4], False),
    ]
    assert "sample.xlsx, row 3: skipped, because it has no question." in found.notes


@pytest.mark.parametrize("name", ["ComposerKB.source.en-us", "QnAMaker", "de-de/Faq", "en-us/Faq", "zh-cn/Faq"])
def test_qna(files, name):
    path = files / "botbuilder_samples" / f"{name}.qna"
    blocks = re.findall(r"^#+ \? (.*?)```\w*\n(.*?)```", path.read_text("utf-8-sig"), re.DOTALL | re.MULTILINE)
    expected = [([q.strip() for q in questions.split("\n- ")], answer.strip()) for questions, answer in blocks]
    assert [(faq.wordings, faq.answer) for faq in read_faqs([path]).faqs] == expected


def test_watson(files):
    path = files / "watson_assistant/intents.csv"
    found = read_faqs([path]).faqs
    assert {(wording, faq.key) for faq in found for wording in faq.wordings} == {(a.strip(), b) for a, b in rows(path)}
    assert not any(faq.draft or faq.answer for faq in found)


def test_rasa_retrieval_intents(files):
    path = files / "rasa_responseselectorbot/nlu.yml"
    responses = yaml.safe_load(path.read_text("utf-8"))["responses"]
    found = [(f"utter_{faq.key}", len(faq.wordings), faq.answer) for faq in read_faqs([path]).faqs]
    assert found == [(name, 4, variations[0]["text"]) for name, variations in responses.items()]
    assert len(read_faqs([path], intents=True).faqs) == 9


def test_rasa_ordinary_intents(files):
    folder = files / "rasa_financial_demo"
    found = {faq.key: faq for faq in read_faqs([folder], intents=True).faqs}
    assert list(found) == re.findall(r"- intent: (\w+)", (folder / "nlu.yml").read_text("utf-8"))
    assert not any(re.search(r"[\[\]{}]", wording) for faq in found.values() for wording in faq.wordings)
    responses = yaml.safe_load((folder / "domain.yml").read_text("utf-8"))["responses"]
    assert found["goodbye"].answer == responses["utter_goodbye"][0]["text"]


@pytest.mark.parametrize(
    "name",
    [
        "azure_samples/Scenario_Responses_Friendly.tsv",
        "covid_qa/eval_question_similarity_de.csv",
        "covid_qa/eval_question_similarity_en.csv",
        "rasa_financial_demo/domain.yml",
        "rasa_financial_demo/nlu.yml",
    ],
)
def test_a_file_without_faqs_says_so(files, name):
    with pytest.raises(InvalidInput, match="holds no FAQs"):
        read_faqs([files / name])
