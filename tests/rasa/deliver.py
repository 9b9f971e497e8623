"""Run with Rasa's own Python: send an action's responses through Rasa's channel classes, over mock clients.

Standard input has `{"responses": the domain's, "cases": [[channel, the action's responses]]}`. The last line of
output has, for each case, the messages as the platform would get them: `[{text, rows of [title, payload]}]`.
"""

import asyncio
import json
import sys
from unittest.mock import AsyncMock, MagicMock

from rasa.core.actions.action import RemoteAction
from rasa.core.channels.facebook import MessengerBot
from rasa.core.channels.slack import SlackBot
from rasa.core.channels.telegram import TelegramOutput
from rasa.core.channels.twilio import TwilioOutput
from rasa.core.nlg.response import TemplatedNaturalLanguageGenerator
from rasa.shared.core.trackers import DialogueStateTracker


def facebook():
    def read(call):
        message = call.args[0].get("attachment", {}).get("payload") or call.args[0]
        buttons = message.get("buttons") or message.get("quick_replies") or []
        return message["text"], [[[button["title"], button["payload"]]] for button in buttons]

    client = MagicMock()
    return MessengerBot(client), client.send, read


def slack():
    def read(call):
        rows = [block["elements"] for block in call.kwargs.get("blocks", []) if block["type"] == "actions"]
        return call.kwargs["text"], [[[button["text"]["text"], button["value"]] for button in row] for row in rows]

    channel = SlackBot("token")
    channel.client = AsyncMock()
    return channel, channel.client.chat_postMessage, read


def telegram():
    def read(call):
        rows = call.kwargs["reply_markup"].inline_keyboard if call.kwargs else []
        return call.args[1], [[[button.text, button.callback_data] for button in row] for row in rows]

    channel = TelegramOutput("123:token")
    channel.send_message = AsyncMock()
    return channel, channel.send_message, read


def twilio():
    channel = TwilioOutput("account", "token", "+15550100")
    channel._send_message = send = AsyncMock(side_effect=lambda data: bodies.append(data["body"]))
    bodies = []
    return channel, send, lambda call: (bodies.pop(0), [])


async def deliver(name, responses, generator):
    channel, send, read = {each.__name__: each for each in (facebook, slack, telegram, twilio)}[name]()
    for event in await RemoteAction._utter_responses(responses, channel, generator, DialogueStateTracker("u1", [])):
        await channel.send_response("u1", event.message())
    return [dict(zip(("text", "rows"), read(call), strict=True)) for call in send.call_args_list]


if __name__ == "__main__":
    job = json.load(sys.stdin)
    generator = TemplatedNaturalLanguageGenerator(job["responses"])
    print(json.dumps([asyncio.run(deliver(name, responses, generator)) for name, responses in job["cases"]]))
