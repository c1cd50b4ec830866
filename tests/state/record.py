#!/usr/bin/env python3
"""Runs a released binary over `released.yaml`, and dumps what it stored.

Usage: record.py BINARY sqlite|postgres FOLDER

FOLDER gets `state.sql`, `data.sql` with the versions, and `seen.json` with what that binary printed and answered.
PostgreSQL is reached as the tests reach it, at POSTGRES_PORT.
"""

import atexit
import http.client
import http.server
import json
import os
import queue
import re
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

TABLES = """
CREATE TABLE notes (text TEXT NOT NULL UNIQUE);
CREATE TABLE customers (
  id {counter}, name TEXT NOT NULL, region TEXT NOT NULL, card TEXT, deleted INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE orders (
  id {counter}, day DATE NOT NULL, region TEXT NOT NULL, total NUMERIC(10, 2), scan {bytes},
  posted BOOLEAN NOT NULL DEFAULT FALSE, deleted INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE lines (
  id {counter}, order_id INTEGER NOT NULL REFERENCES orders, item TEXT NOT NULL, qty INTEGER NOT NULL, cost INTEGER
);
CREATE TABLE stock (order_id INTEGER NOT NULL, item TEXT NOT NULL, qty INTEGER NOT NULL);
CREATE TABLE prices (item TEXT PRIMARY KEY, price INTEGER NOT NULL, margin INTEGER);
CREATE TABLE settings (currency TEXT);
INSERT INTO customers (name, region, card) VALUES ('Чайная', 'north', '4111'), ('Corner Shop', 'north', '5500');
INSERT INTO orders (day, region, total, scan, posted) VALUES ('2026-01-10', 'north', 12.5, {scan}, TRUE);
INSERT INTO lines (order_id, item, qty, cost) VALUES (1, 'sencha', 2, 37), (1, 'assam', 1, 21);
INSERT INTO stock VALUES (1, 'sencha', -2), (1, 'assam', -1);
INSERT INTO prices VALUES ('sencha', 900, 300), ('assam', 700, 200);
INSERT INTO settings VALUES ('EUR');
"""
WORDS = {
    "sqlite": {"counter": "INTEGER PRIMARY KEY", "bytes": "BLOB", "scan": "x'00ff'"},
    "postgres": {"counter": "INTEGER GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "bytes": "BYTEA", "scan": r"'\x00ff'"},
}

binary, engine, output = Path(sys.argv[1]).resolve(), sys.argv[2], Path(sys.argv[3])
scratch = tempfile.TemporaryDirectory()
folder = Path(scratch.name)
unanswered = queue.Queue()
seen = {"tokens": {}, "keyed": []}


class Bank(http.server.BaseHTTPRequestHandler):
    """Answers with the status that `answer` names, or never."""

    def do_POST(self):
        answer = self.path.split("answer=")[1]
        if answer == "never":
            unanswered.put(None)
            self.rfile.read()
            return
        self.send_response(int(answer))
        self.send_header("Content-Length", "8")
        self.end_headers()
        self.wfile.write(b"12345678")

    def log_message(self, *_):
        pass


def run(*command, text=None):
    return subprocess.run(command, input=text, cwd=folder, check=True, text=True, stdout=subprocess.PIPE).stdout


def postgres_url(name):
    return f"postgres://tester:secret@127.0.0.1:{os.environ['POSTGRES_PORT']}/{name}"


def sql(address, script):
    return run(*(["sqlite3"] if engine == "sqlite" else ["psql", "-qAtX", "-vON_ERROR_STOP=1"]), address, text=script)


def dump(address):
    if engine == "sqlite":
        pragmas = [f"PRAGMA {name} = {sql(address, f'PRAGMA {name}').strip()};\n" for name in ["user_version", "journal_mode"]]
        return sql(address, ".dump") + "".join(pragmas)
    lines = run("pg_dump", "--no-owner", "--no-privileges", "--inserts", address).splitlines(keepends=True)
    return "".join(line for line in lines if line.strip() and not line.startswith(("--", "\\")))


class Gateway:
    def __init__(self, language):
        text = Path(__file__).with_name("released.yaml").read_text()
        (folder / "routes.yaml").write_text(text.replace("ENGINE", engine).replace("language: en", f"language: {language}"))
        self.process = subprocess.Popen([binary, "serve", "--listen", "127.0.0.1:0"], cwd=folder, stderr=subprocess.PIPE, text=True)
        matches = (re.search(r"listening on http://([^/]+)", line) for line in self.process.stderr)
        self.address = next(filter(None, matches))[1]

    def begin(self, user, request, body=None, key=None):
        method, path = request.split(" ")
        headers = {"Authorization": f"Bearer {user}", "Content-Type": "application/json"}
        connection = http.client.HTTPConnection(self.address)
        connection.request(method, f"/api{path}", body and json.dumps(body), headers | ({"Idempotency-Key": key} if key else {}))
        return connection

    def send(self, status, user, request, body=None, key=None):
        response = self.begin(user, request, body, key).getresponse()
        text = response.read().decode()
        assert response.status == status, (request, text)
        return text

    def send_keyed(self, key, request, body=None):
        answer = self.send(200, "agent", request, body, key)
        seen["keyed"].append({"key": key, "request": request, "body": body, "answer": answer})

    def write(self, user, tool, **arguments):
        self.send(200, user, f"POST /data/{tool}", arguments)

    def fail_and_ask(self):
        self.send(413, "agent", "POST /pay-briefly?answer=200")
        self.send(502, "agent", "POST /pay?answer=500")
        self.send(200, "agent", "POST /console/api/call", {"route": "DELETE /notes", "arguments": {}})
        self.send(428, "agent", "DELETE /notes")


def record_tokens():
    for name, flags in {"valid": [], "read_only": ["--read-only"], "expired": ["--expires", "1ms"], "revoked": []}.items():
        seen["tokens"][name] = run(binary, "token", "create", "agent", *flags).strip()
    run(binary, "token", "revoke", json.loads(run(binary, "token", "list", "--json"))[-1]["id"])


def record_versions(gateway):
    gateway.write("clerk", "putObject", name="Catalog.Customers", id=2, data={"name": "Undone"})
    run(binary, "undo", "--user", "clerk", "--since", "1h")
    run(binary, "undo", "--user", "clerk", "--since", "1h", "--apply")
    gateway.send_keyed("rename", "POST /data/putObject", {"name": "Catalog.Customers", "id": 1, "data": {"name": "Tea Room"}})
    order = {"day": "2026-02-01", "Lines": [{"item": "assam", "qty": 4}]}
    gateway.send_keyed("order", "POST /data/postObject", {"name": "Document.Order", "data": order})
    gateway.write("agent", "setDocumentPosted", name="Document.Order", id=2, posted=True)
    gateway.write("agent", "putObject", name="Document.Order", id=1, data={"total": 3, "Lines": [{"id": 1, "item": "sencha", "qty": 9}]})
    gateway.write("agent", "setDeletionMark", name="Catalog.Customers", id=2, mark=True)
    gateway.write("agent", "writeInformationRegister", name="InformationRegister.Prices", record={"item": "assam"}, delete=True)
    gateway.write("agent", "setConstant", name="Constant.Currency", value="USD")


def record_calls(gateway):
    gateway.send(200, "agent", "GET /notes")
    gateway.send(401, "nobody", "POST /notes")
    gateway.send(400, "agent", "POST /notes")
    gateway.send_keyed("note", "POST /notes", {"text": "first", "pin": "1234"})
    gateway.send(409, "agent", "POST /notes", {"text": "first"})
    gateway.send(500, "agent", "POST /broken")
    run(binary, "call", "add_note", '{"text":"dry"}', "--as", "agent", "--dry-run")
    gateway.send(200, "agent", "POST /echo")
    gateway.write("agent", "callExportFunction", name="Notes.Count")
    gateway.write("agent", "callExportProcedure", name="Notes.Sign")
    gateway.send_keyed("payment", "POST /pay?answer=200")
    gateway.send(200, "agent", "POST /pay?answer=200", key="payment")
    gateway.send(400, "agent", "POST /pay?answer=400")
    gateway.fail_and_ask()
    leaving = gateway.begin("agent", "POST /pay?answer=never")
    unanswered.get()
    leaving.close()
    while "ABANDONED" not in run(binary, "journal"):
        time.sleep(0.1)
    # The last reads and refusals are stored, and then the gateway dies in a write.
    time.sleep(1)
    waiting = gateway.begin("agent", "POST /pay?answer=never", key="unsettled")
    unanswered.get()
    gateway.process.kill()
    gateway.process.wait()
    waiting.close()


bank = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Bank)
threading.Thread(target=bank.serve_forever, daemon=True).start()
names = [f"record_{part}_{os.getpid()}" for part in ["data", "state"]] if engine == "postgres" else []
for name in names:
    sql(postgres_url("postgres"), f"CREATE DATABASE {name}")
    atexit.register(sql, postgres_url("postgres"), f"DROP DATABASE {name}")
data, state = map(postgres_url, names) if names else ["data.db", ".routegate/state.db"]
os.environ.update(DB=data, STATE=state if names else "", BANK=f"http://127.0.0.1:{bank.server_port}")
sql(data, TABLES.format(**WORDS[engine]))

gateway = Gateway("en")
try:
    record_tokens()
    record_versions(gateway)
    record_calls(gateway)
    gateway = Gateway("ru")
    gateway.fail_and_ask()
finally:
    gateway.process.terminate()
    gateway.process.wait()

seen["listed_tokens"] = json.loads(run(binary, "token", "list", "--json"))
seen["journal"] = [json.loads(line) for line in run(binary, "journal", "--json").splitlines()]
output.mkdir(parents=True)
(output / "state.sql").write_text(dump(state))
(output / "data.sql").write_text(dump(data))
(output / "seen.json").write_text(json.dumps(seen, ensure_ascii=False).replace("}, {", "},\n  {") + "\n")
