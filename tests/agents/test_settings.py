"""Real clients whose users have set them up in other ways."""

import json

from upstream import Upstream
from workspace import KEY, Workspace


def test_claude_code_keeps_its_gateway_and_can_do_without_the_tool(workspace: Workspace, upstream: Upstream) -> None:
    workspace.configure(".claude/settings.json", json.dumps({"env": {"ANTHROPIC_BASE_URL": f"{upstream.url}/gateway"}}))

    ran = workspace.tersa("run", "--no-recall-tool", "--", "claude", "-p", "I am allergic to walnuts.")

    [request] = upstream.received
    assert "Over 1 call" in ran.stderr
    assert request.path == "/gateway/v1/messages"
    assert "tersa_recall" not in json.dumps(request.body)
    assert "walnuts" in workspace.tersa("memories", "list").stdout


def test_codex_keeps_its_own_provider(workspace: Workspace, upstream: Upstream) -> None:
    provider = f"name = 'Ours'\nbase_url = '{upstream.url}/gateway'\nenv_key = 'OUR_KEY'"
    workspace.configure(".codex/config.toml", f"model_provider = 'ours'\n[model_providers.ours]\n{provider}\n")
    workspace.variables["OUR_KEY"] = "the-key-of-the-gateway"

    workspace.run("codex", "exec", "-c", "analytics.enabled=false", "Hello.")

    [request] = upstream.received
    assert (request.path, request.headers["authorization"]) == ("/gateway/responses", "Bearer the-key-of-the-gateway")


def test_codex_keeps_its_login(workspace: Workspace, upstream: Upstream) -> None:
    workspace.configure(".codex/auth.json", json.dumps({"auth_mode": "apikey", "OPENAI_API_KEY": f"{KEY}-stored"}))

    workspace.run("codex", "exec", "Hello.")

    [request] = upstream.received
    assert (request.path, request.headers["authorization"]) == ("/v1/responses", f"Bearer {KEY}-stored")


def test_opencode_keeps_its_inline_configuration(workspace: Workspace, upstream: Upstream) -> None:
    workspace.variables["OPENCODE_CONFIG_CONTENT"] = '{"model": "openai/gpt-5.5"}'

    workspace.run("opencode", "run", "--title", "Greeting", "Hello.")

    [request] = upstream.received
    assert (request.path, request.body["model"]) == ("/v1/responses", "gpt-5.5")
    assert "tersa_tersa_recall" in [tool["name"] for tool in request.body["tools"]]


def test_aider_keeps_its_anthropic_gateway(workspace: Workspace, upstream: Upstream) -> None:
    workspace.variables["ANTHROPIC_API_BASE"] = f"{upstream.url}/gateway"

    workspace.run("aider", "--model", "anthropic/claude-sonnet-4-5", "--no-git", "--yes-always", "--message", "Hello.")

    assert [request.path for request in upstream.received] == ["/gateway/v1/messages"]
