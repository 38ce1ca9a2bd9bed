"""The built binary, serving from a fresh folder, and the examples run against it."""

import json
import os
import shutil
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BINARY = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug" / "tersa"
ADMIN_TOKEN = "admin-token-for-the-tests"
KEY = "provider-key-one"
TIMEOUT = 180


def interpreter(suffix: str) -> str:
    found = sys.executable if suffix == ".py" else shutil.which("node")
    assert found, "install Node, then run `npm install --prefix examples/node`"
    return found


@dataclass(frozen=True)
class Tersa:
    url: str
    home: Path

    @property
    def client_environment(self) -> dict[str, str]:
        """All that a client is given, so that no real key or base URL can reach it."""
        return {
            "HOME": str(self.home),
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
            "GEMINI_API_KEY": KEY,
            "AWS_BEARER_TOKEN_BEDROCK": KEY,
        }

    def example(self, name: str, *arguments: str, stdin: str = "") -> str:
        """Runs a file of examples/ to its end and returns what it printed."""
        file = ROOT / "examples" / name
        return self.client([interpreter(file.suffix), str(file), *arguments], stdin=stdin)

    def client(self, command: list[str], stdin: str = "", folder: str = ".") -> str:
        """Runs a program in a folder of the repository, and returns what it printed."""
        environment, cwd = self.client_environment, ROOT / folder
        ran = subprocess.run(
            command, input=stdin, env=environment, cwd=cwd, capture_output=True, text=True, timeout=TIMEOUT
        )
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    def api(self, method: str, path: str) -> Any:
        headers = {"authorization": f"Bearer {ADMIN_TOKEN}"}
        request = urllib.request.Request(f"{self.url}/_tersa{path}", method=method, headers=headers)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=TIMEOUT) as response:
            return json.loads(response.read() or "null")

    def flush(self) -> None:
        self.api("POST", "/v1/flush")

    def has_on_disk(self, text: str) -> bool:
        """Whether `text` can be read in the store's files or the log."""
        return any(text.encode() in file.read_bytes() for file in self.home.rglob("*") if file.is_file())


@contextmanager
def serving(home: Path, upstream: str, policy: str = "") -> Iterator[Tersa]:
    """Runs a proxy with every upstream at `upstream` and no summariser. Write `policy` with dotted keys."""
    assert BINARY.exists(), "run `cargo build` first"
    lines = [
        "server.listen = '127.0.0.1:0'",
        "store.dir = 'data'",
        "distill.model = 'none'",
        f"upstreams.openai.url = '{upstream}/v1'",
        *(f"upstreams.{name}.url = '{upstream}'" for name in ["anthropic", "gemini", "ollama", "vertex", "bedrock"]),
        policy,
    ]
    (home / "tersa.toml").write_text("\n".join(lines))
    environment = {"HOME": str(home), "TERSA_CONFIG": "tersa.toml", "TERSA_ADMIN_TOKEN": ADMIN_TOKEN}
    with (
        (home / "log").open("a") as log,
        subprocess.Popen([BINARY], cwd=home, env=environment, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            assert process.stdout
            greeting = process.stdout.readline()
            assert greeting, (home / "log").read_text()
            yield Tersa(greeting.split()[-1], home)
        finally:
            process.terminate()
            process.wait(TIMEOUT)
