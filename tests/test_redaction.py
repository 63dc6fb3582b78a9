import gzip

import pytest

from reflect_build.text.redact import redact

# Assembled here, so that no scanner takes this file for a leak.
BODY = "Zx9" + "qT4mB7" * 6
PEM = "-----{} RSA PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        (f"key sk-ant-api03-{BODY}", BODY),
        (f"gh auth login --with-token ghp_{BODY}", BODY),
        ("AKIA" + "ABCDEFGH23456789", "ABCDEFGH23456789"),
        (f"Authorization: Bearer {BODY}", BODY),
        (f"eyJ{BODY}.{BODY}.{BODY}", BODY),
        ("postgres://shop:hun@ter@db.example/shop", "ter@db"),
        ("export DB_PASSWORD=opensesame", "opensesame"),
        ('STRIPE_KEY="two words"', "two words"),
        ('{"apiKey": "opensesame"}', "opensesame"),
        ("password: hunter2hunter2", "hunter2"),
        ("the password is `opensesame`.", "opensesame"),
        ("- **Password**: hunter2hunter2", "hunter2"),
        ("**API_KEY:** `hunter2hunter2`", "hunter2"),
        ("| Password | hunter2hunter2 |", "hunter2"),
        ("DB_PASSWORD_PROD=opensesame", "opensesame"),
        ("POSTGRES_PASSWORD: opensesame", "opensesame"),
        ('"password": "correct horse battery"', "battery"),
        ("aws_secret_access_key = qWeRtYuIoP/AsDfGhJkL/zXcVbNm", "AsDfGh"),
        ("api_key: 1234567890123456", "1234567890"),
        ("postgres://shop:open/sesame@db.example/shop", "sesame"),
        (f"https://{BODY}@git.example/shop", BODY),
        ("mysql -u shop -popensesame", "opensesame"),
        ("curl -u shop:opensesame https://example.invalid", "opensesame"),
        (f"{PEM.format('BEGIN')}\n{BODY}\n{PEM.format('END')}", BODY),
        (f"{PEM.format('BEGIN')}\n{BODY}", BODY),
        (f"  1→{PEM.format('BEGIN')}\n  2→{BODY}\n  3→{BODY}", BODY),
        (f"{BODY}\n{BODY}==\n{PEM.format('END')}", BODY),
        (f"Private-Lines: 1\n{BODY}", BODY),
        (f"AGE-SECRET-KEY-1{BODY.upper()}", BODY.upper()),
        *((f"{prefix}{BODY}", BODY) for prefix in ("r8_", "pplx-", "hvs.", "123456789:AA")),
        (f"https://files.example/a?v=1&X-Amz-Signature={BODY}", BODY),
        (f"Cookie: theme={BODY}; session=opensesame", "opensesame"),
        ("sshpass -p opensesame ssh shop", "opensesame"),
        ("machine git.example login shop password opensesame", "opensesame"),
        ("DB_PASSWORD=123456", "123456"),
        ("     3→ADMIN_PW=abc", "abc"),
        ("SMTP_PASSWORD=correct horse battery", "battery"),
        ("HOST=db\ndb_password=opensesame\n", "opensesame"),
        ("Server=db;Password=opensesame;", "opensesame"),
        ("BASIC_AUTH=shop:opensesame", "opensesame"),
        (f"ghp_\x1b[0m{BODY}", BODY),
    ],
)
def test_secrets_are_replaced_once(text, secret):
    assert secret not in redact(text)
    assert "[redacted" in redact(text)
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize(
    "text",
    [
        "The task-notification-handler-for-everything module",
        "API_TOKEN=$API_TOKEN make deploy",
        "token = tokenizer.next_token()",
        "privateKey: Uint8Array;",
        "max_tokens: 4096000",
        "TOKEN_LIMIT=4096",
        "connect(\n    password=password,\n    token=token\n)",
        "DB_PASSWORD=\nSKIP_AUTH=true\nDB_PASS=${DB_PASS}",
        "token: currentAccessToken,",
        "http://localhost:8080/@vite/client",
        "commit 4be19c2f0d6a7e3b8c9d0e1f2a3b4c5d6e7f8091",
    ],
)
def test_ordinary_text_is_left(text):
    assert redact(text) == text


def test_no_secret_reaches_any_file_or_output(project):
    key = f"sk-proj-{BODY}"
    t = project.transcript()
    t.user(f"Always deploy with the key {key}, never with the old one.")
    t.fail(f"deploy --key {key}", "x" * 970 + f" bad key {key} " + "y" * 5_000)
    t.call("mcp__db__connect", {"options": {"password": BODY}, "token": BODY})
    t.say(f"I used {key}.")
    project.install(t)
    project.page("Keys.md", f"---\ntitle: {key}\n---\nNothing yet.")
    offer = f'[{{"kind": "method", "claim": "Use {key}.", "evidence": [{{"line": 1}}]}}]'
    printed = project.run("--candidates", "-", stdin=offer).output
    printed += project.run("apply", "all").output + project.run("show", t.id, "--json").output
    ours = [*project.root.rglob("*"), *(project.home / "data").rglob("*")]
    files = {path: path.read_bytes() for path in ours if path.is_file() and path.name != "Keys.md"}
    files |= {path: gzip.decompress(files[path]) for path in files if path.suffix == ".gz"}
    assert any(path.suffix == ".gz" for path in files)
    assert "[redacted key]" in printed
    assert BODY[:12] not in printed
    assert [path for path, content in files.items() if BODY[:12].encode() in content] == []
