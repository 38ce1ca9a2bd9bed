"""A fresh home folder with one project in it, where a real client runs under `tersa run`."""

import json
import socket
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from proxy import BINARY, TIMEOUT

INSTALLS = BINARY.parents[1] / "agents"
KEY = "a-made-up-key-for-the-scripted-provider"
QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
    "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "AIDER_ANALYTICS": "false",
    "AIDER_CHECK_UPDATE": "false",
}


def is_sealed() -> bool:
    """Whether loopback is the only network with a route."""
    routes = "".join(file.read_text() for file in Path("/proc/net").glob("*route")).split()
    return all(name == "lo" or name not in routes for _, name in socket.if_nameindex())


@dataclass
class Workspace:
    home: Path
    upstream: str
    variables: dict[str, str] = field(default_factory=dict)
    settings: dict[Path, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        assert is_sealed(), "run these tests with tests/agents/run"
        subprocess.run(["git", "init", "--quiet", self.project], check=True)

    @property
    def project(self) -> Path:
        return self.home / "shop"

    def configure(self, path: str, text: str) -> None:
        """Writes a configuration file of the user's, which no run may change."""
        file = self.home / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        self.settings[file] = text

    def tersa(self, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        environment = {
            "HOME": str(self.home),
            "USER": "ana",
            "PATH": f"{INSTALLS}/npm/node_modules/.bin:{INSTALLS}/aider/bin:/usr/bin:/bin",
            "ANTHROPIC_API_KEY": KEY,
            "OPENAI_API_KEY": KEY,
            "GEMINI_API_KEY": KEY,
            "TERSA_UPSTREAMS__GEMINI__URL": self.upstream,
            "TERSA_UPSTREAMS__OLLAMA__URL": self.upstream,
            "TERSA_UPSTREAMS__ANTHROPIC__URL": self.upstream,
            "TERSA_UPSTREAMS__OPENAI__URL": f"{self.upstream}/v1",
            "TERSA_DISTILL__MODEL": "none",
            "TERSA_CONTEXT__MAX_TOKENS": "20000",
        }
        ran = subprocess.run(
            [BINARY, *arguments],
            input=stdin,
            env=environment | QUIET | self.variables,
            cwd=self.project,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr
        assert {file: file.read_text() for file in self.settings} == self.settings
        return ran

    def run(self, *command: str, stdin: str = "") -> str:
        """Runs a client, and returns what it printed."""
        ran = self.tersa("run", "--", *command, stdin=stdin)
        assert "tersa: Over " in ran.stderr, ran.stdout + ran.stderr
        return ran.stdout

    def json(self, *arguments: str) -> Any:
        return json.loads(self.tersa(*arguments, "--json").stdout)
