"""The obvious build, behind the same servers as ours: sentence-transformers, and cosine to each FAQ's mean."""

import asyncio
from functools import cache
from typing import Any

import numpy as np
from fastapi import FastAPI
from rasa_sdk import Action

from benchmarks import data
from faqcluster.encoders.builtin_models import MODELS

app = FastAPI()


def download() -> None:
    """Both builds' models, so that nothing that is timed waits for the network."""
    from sentence_transformers import SentenceTransformer

    from faqcluster.encoders import load_encoder

    for name, known in MODELS.items():
        SentenceTransformer(known.repository, revision=known.revision)
        load_encoder(name)


@cache
def model(encoder: str = "sbert") -> Any:
    from sentence_transformers import SentenceTransformer

    known = MODELS[encoder]
    return SentenceTransformer(known.repository, revision=known.revision, local_files_only=True)


@cache
def _centroids() -> tuple[Any, Any]:
    texts, labels = data.load("banking77/train_10")
    vectors, keys = model().encode(texts), np.unique(labels)
    means = np.array([vectors[np.array(labels) == key].mean(axis=0) for key in keys])
    return keys, means / np.linalg.norm(means, axis=1, keepdims=True)


def nearest(text: str) -> str:
    keys, centroids = _centroids()
    return str(keys[(centroids @ model().encode(text, show_progress_bar=False)).argmax()])


@app.post("/api/ask")
def ask(message: dict[str, Any]) -> dict[str, str]:
    return {"faq": nearest(message["text"])}


class TextbookAction(Action):
    def name(self) -> str:
        return "action_faq"

    async def run(self, dispatcher: Any, tracker: Any, domain: Any) -> list[Any]:
        dispatcher.utter_message(text=await asyncio.to_thread(nearest, tracker.latest_message["text"]))
        return []
