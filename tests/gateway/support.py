"""An MCP server whose tools a test can change, and an agent that calls it through the gateway."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.mcp_surface.support import ACCEPT
from tests.support.world import ok

CONTACT = {"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}}
ADA = {"name": "Ada"}


def text(words, **members):
    return {"content": [{"type": "text", "text": words}], **members}


def words(result):
    return "\n".join(block["text"] for block in result["content"])


def effect_of(result):
    return {"id": result["_meta"]["onceward/effect"]}


class Crm(ThreadingHTTPServer):
    """`calls` has every call of a tool. `answers` replaces a tool's usual result."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        self.calls, self.answers, self.is_down = [], {}, False
        self.paths = []
        self.tools = {
            name: {"name": name, "description": description, "inputSchema": CONTACT, **more}
            for name, description, more in (
                ("find", "Finds a contact.", {"annotations": {"readOnlyHint": True}}),
                ("add", "Adds a contact.", {"outputSchema": {"type": "object"}}),
                ("wipe", "Deletes every contact.", {}),
            )
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def called(self, tool):
        return [arguments for name, arguments in self.calls if name == tool]

    def result_of(self, method, params):
        if method == "server/discover":
            return {"supportedVersions": ["2026-07-28"]}
        if method == "tools/list":
            return {"tools": list(self.tools.values())}
        name = params["name"]
        self.calls.append((name, params["arguments"]))
        number = len(self.called(name))
        return self.answers.get(name, text(f"{name} {number}", structuredContent={"id": number}))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.paths.append(self.path)
        if self.server.is_down:
            return self.send_error(502)
        if (result := self.server.result_of(request["method"], request["params"])) is None:
            return None  # The call is done, and its answer is lost.
        body = json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return self.wfile.write(body)

    def log_message(self, *_):
        pass


def write(tool="add", **keys):
    return {
        "provider": "crm",
        "params": CONTACT,
        "verbatim_params": True,
        "request": {"tool": tool, "arguments": "${params}"},
        "evidence": {"kind": "acceptance"},
        **keys,
    }


def configuration(crm, *, provider=(), types=None, **keys):
    """It has the read `find` and the write `add`, and nothing for `wipe`."""
    usual = {"kind": "mcp", "base_url": crm.url, "reads": ["find"], "answer_within": "1ms"}
    providers = {"crm": usual | dict(provider)}
    return {"providers": providers, "types": types or {"crm.add": write()}, **keys}


class Agent:
    """It calls a stepped world, where nothing is sent until the test says `work`."""

    def __init__(self, world, who="agent", **headers):
        self._world, self._who = world, who
        self._headers = ACCEPT | {f"Onceward-{name}": value for name, value in headers.items()}

    def send(self, method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self._world.send(self._who, "POST", "/mcp/crm", message, headers=self._headers)

    def request(self, method, **params):
        return ok(self._world.run(self.send(method, **params)))

    def tools(self):
        return {tool["name"]: tool for tool in self.request("tools/list")["result"]["tools"]}

    def call(self, tool, arguments=ADA, **params):
        return self.request("tools/call", name=tool, arguments=arguments, **params)["result"]

    def lacks(self, tool):
        reply = self.request("tools/call", name=tool, arguments=ADA)
        return tool not in self.tools() and reply["error"]["code"] == -32602

    def status(self, answer):
        return self.call("onceward_status", effect_of(answer))

    def finish(self, tool="add", arguments=ADA, **params):
        """Calls a write, lets the dispatcher work, and gives the answer as it then stands."""
        answer = self.call(tool, arguments, **params)
        self._world.work()
        return self.status(answer)
