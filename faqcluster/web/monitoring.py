"""The health check, and metrics for Prometheus."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from faqcluster.bot import FaqBot
from faqcluster.errors import Unavailable
from faqcluster.results import Reply

api = APIRouter(tags=["Monitoring"])

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5)


class Metrics:
    def __init__(self, bot: FaqBot) -> None:
        self._bot = bot
        self.registry = registry = CollectorRegistry()
        replies = Counter("faqcluster_replies", "Replies of this server.", ["outcome"], registry=registry)
        self._replies = {outcome: replies.labels(outcome) for outcome in ("answer", "clarify", "handoff")}
        self._seconds = Histogram("faqcluster_ask_seconds", "Time to reply.", buckets=_SECONDS, registry=registry)
        ProcessCollector(registry=registry)
        registry.register(self)

    def observe(self, replies: Sequence[Reply], seconds: float) -> None:
        self._seconds.observe(seconds)
        for reply in replies:
            self._replies[reply.outcome].inc()

    def collect(self) -> Iterator[Metric]:
        health = self._bot.health()
        yield GaugeMetricFamily("faqcluster_degraded", "1 while answering from memory.", health.status != "ok")
        yield GaugeMetricFamily("faqcluster_buffered_messages", "Held until the database is back.", health.buffered)
        yield CounterMetricFamily("faqcluster_dropped_messages", "Lost because the buffer was full.", health.dropped)
        if health.status != "ok":
            return
        with suppress(Unavailable):
            yield GaugeMetricFamily("faqcluster_open_proposals", "Waiting for an admin.", self._bot.proposals.count())
            ends = [run.ended_at.timestamp() for run in self._bot.runs() if run.ended_at and not run.error]
            about = "When the last successful run ended; 0 if none has."
            yield GaugeMetricFamily("faqcluster_last_run_timestamp_seconds", about, max(ends, default=0))
            rate = self._bot.quality.wrong_rate()
            yield GaugeMetricFamily("faqcluster_marks_needed", "Until the wrong answers are measured.", rate.needed)
            if rate.rate is not None:
                wrong = GaugeMetricFamily("faqcluster_wrong_answer_ratio", "Of direct answers.", labels=["basis"])
                wrong.add_metric(["measured"], rate.rate)
                yield wrong


@api.get("/healthz", openapi_extra={"security": []})
@api.head("/healthz", include_in_schema=False)
def healthz(request: Request) -> dict[str, str]:
    """`ok`, or `degraded` while the bot answers from memory. Both are 200, since either way it answers."""
    return {"status": request.app.state.bot.health().status}


@api.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request) -> Response:
    """The metrics, in Prometheus's text format."""
    return Response(generate_latest(request.app.state.metrics.registry), media_type="text/plain; version=0.0.4")
