"""Gives OpenCode a prompt or a /command through its server, as its own interface does."""

import json
import re
import subprocess
import sys
from urllib.request import Request, urlopen

with subprocess.Popen(["opencode", "serve"], stdout=subprocess.PIPE, text=True) as server:
    address = next(filter(None, (re.search(r"http://\S+", line) for line in server.stdout)))[0]

    def post(path, body):
        headers = {"content-type": "application/json"}
        return json.load(urlopen(Request(address + path, json.dumps(body).encode(), headers)))

    try:
        session = f"/session/{post('/session', {})['id']}"
        for text in sys.argv[1:]:
            if text.startswith("/"):
                post(f"{session}/command", {"command": text[1:], "arguments": ""})
            else:
                post(f"{session}/message", {"parts": [{"type": "text", "text": text}]})
    finally:
        server.kill()
