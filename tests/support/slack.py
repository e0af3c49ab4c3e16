"""What `emulate` lacks of Slack: clicks, forms, private replies and Socket Mode, on loopback."""

import asyncio
import json
from urllib.parse import urlencode

from aiohttp import web
from aiohttp.test_utils import TestServer
from slack_sdk.signature import SignatureVerifier

SIGNING_SECRET, APP_TOKEN, BOT_TOKEN = "signing-secret-for-tests", "xapp-test", "xoxb-test"
TEAM, CHANNEL = "T1", "C1"


class FakeSlack:
    """It runs on the event loop that starts it."""

    def __init__(self):
        self.messages, self.told, self.forms, self.paths = [], [], [], []
        self.sockets = []
        self.is_down = False
        self._tickets, self._received = set(), asyncio.Queue()
        app = web.Application()
        app.add_routes([web.get("/socket", self._socket), web.post("/{path:.*}", self._call)])
        self._server = TestServer(app, host="127.0.0.1")

    async def start(self):
        await self._server.start_server()
        self.url = f"http://127.0.0.1:{self._server.port}"

    async def stop(self):
        await self._server.close()

    async def _call(self, request):
        self.paths.append(request.path)
        if self.is_down:
            return web.Response(status=503)
        method = request.path.removeprefix("/api/")
        token = APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN
        if request.headers.get("Authorization") != f"Bearer {token}":
            return web.json_response({"ok": False, "error": "invalid_auth"})
        if method == "apps.connections.open":
            self._tickets.add(ticket := str(len(self.paths)))
            return web.json_response({"ok": True, "url": f"{self.url}/socket?ticket={ticket}"})
        body = await request.json()
        if method == "chat.postMessage":
            self.messages.append(body := body | {"ts": f"1.{len(self.messages) + 1}"})
        elif method == "chat.update":
            self.messages[int(body["ts"].removeprefix("1.")) - 1] = body
        elif method == "chat.postEphemeral":
            self.told.append((body["user"], text_of(body)))
        elif method == "views.open":
            self.forms.append(body["view"])
        return web.json_response({"ok": True, "ts": body.get("ts")})

    async def _socket(self, request):
        self._tickets.remove(request.query["ticket"])
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"type": "hello"})
        self.sockets.append(socket)
        try:
            async for message in socket:
                self._received.put_nowait(message.json())
        finally:
            self.sockets.remove(socket)
        return socket

    async def deliver(self, payload, *, socket=0, type="interactive"):
        """Sends an envelope, and returns its acknowledgement."""
        chosen = self.sockets[socket]
        await chosen.send_json({"type": type, "envelope_id": "e1", "payload": payload})
        return await asyncio.wait_for(self._received.get(), 30)


def text_of(message):
    return "\n".join(each["text"]["text"] for each in message["blocks"] if "text" in each)


def buttons_of(message):
    rows = [each["elements"] for each in message["blocks"] if each["type"] == "actions"]
    return {button["text"]["text"]: button for row in rows for button in row}


def press(message, label, user, *, team=TEAM):
    button = buttons_of(message)[label]
    return {
        "type": "block_actions",
        "team": {"id": TEAM},
        "user": {"id": user, "team_id": team},
        "trigger_id": "1.2.abc",
        "container": {
            "type": "message",
            "channel_id": message.get("channel", CHANNEL),
            "message_ts": message["ts"],
        },
        "actions": [{"action_id": button["action_id"], "value": button["value"]}],
    }


def submit(form, user, reason):
    [question] = [each for each in form["blocks"] if each["type"] == "input"]
    values = {question["block_id"]: {question["element"]["action_id"]: {"value": reason}}}
    return {
        "type": "view_submission",
        "team": {"id": TEAM},
        "user": {"id": user, "team_id": TEAM},
        "view": form | {"state": {"values": values}},
    }


def signed(world, payload, *, secret=SIGNING_SECRET, provider="slack", age=0):
    """An awaitable request, signed by Slack's own library."""
    body = urlencode({"payload": json.dumps(payload)})
    timestamp = str(int(world.clock.now.timestamp()) - age)
    signature = SignatureVerifier(secret).generate_signature(timestamp=timestamp, body=body)
    headers = {"X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": signature}
    return world.http.post(f"/v1/slack/{provider}", content=body, headers=headers)
