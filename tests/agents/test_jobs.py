"""Each real client does a job that is long enough to fold. Each of its turns is a `tersa run` of its own."""

import json

import job
from answers import Call, Script
from proxy import BINARY
from upstream import Received, Upstream
from workspace import Workspace


def check(workspace: Workspace, requests: list[Received], printed: str) -> None:
    assert job.CONCLUSION in printed
    job.assert_cache_breaks_only_at_folds(requests)
    job.assert_guidance_arrives(requests)
    job.assert_recall_is_filled(requests)
    assert len(workspace.json("sessions")["sessions"]) == 1


def test_claude_code(workspace: Workspace, upstream: Upstream) -> None:
    workspace.configure(".claude/settings.json", '{"permissions": {"allow": ["Read"]}}')
    workspace.configure("shop/CLAUDE.md", job.RULE)
    upstream.script(
        [
            job.PLAN,
            Call("ToolSearch", {"query": "select:TaskCreate", "max_results": 1}),
            *(Call("TaskCreate", {"subject": todo, "description": "As planned."}) for todo in job.TODOS),
            *(Call("Read", {"file_path": str(file)}) for file in job.write_tables(workspace.project)),
            Call("mcp__tersa__tersa_recall", {"query": job.QUERY}),
            job.CONCLUSION,
        ]
    )
    claude = ["claude", "--permission-mode", "default", "--allowedTools", "TaskCreate", "-p"]

    workspace.run(*claude, job.REQUEST)
    printed = workspace.run(*claude, "--continue", job.APPROVAL)

    check(workspace, upstream.received, printed)


def test_codex(workspace: Workspace, upstream: Upstream) -> None:
    settings = ["check_for_update_on_startup = false", "analytics.enabled = false", "approval_policy = 'never'"]
    workspace.configure(".codex/config.toml", "\n".join([*settings, "tools.update_plan.enabled = true"]))
    workspace.configure("shop/AGENTS.md", job.RULE)

    def script(tool: str, arguments: object) -> Script:
        return Script("exec", f"text(await tools.{tool}({json.dumps(arguments)}));")

    upstream.script(
        [
            job.PLAN,
            script("update_plan", {"plan": [{"step": todo, "status": "pending"} for todo in job.TODOS]}),
            *(script("exec_command", {"cmd": f"cat {file.name}"}) for file in job.write_tables(workspace.project)),
            Call("tersa_recall", {"query": job.QUERY}, namespace="mcp__tersa"),
            job.CONCLUSION,
        ]
    )

    workspace.run("codex", "exec", job.REQUEST)
    printed = workspace.run("codex", "exec", "resume", "--last", job.APPROVAL)

    check(workspace, upstream.received, printed)


def test_opencode(workspace: Workspace, upstream: Upstream) -> None:
    settings = {
        "$schema": "https://opencode.ai/config.json",
        "model": "anthropic/claude-sonnet-5-5",
        "permission": {"*": "ask", "read": "allow", "todowrite": "allow"},
    }
    workspace.configure(".config/opencode/opencode.json", json.dumps(settings))
    workspace.configure("shop/AGENTS.md", job.RULE)
    todos = [{"content": todo, "status": "pending", "priority": "high"} for todo in job.TODOS]
    upstream.script(
        [
            job.PLAN,
            Call("todowrite", {"todos": todos}),
            *(Call("read", {"filePath": str(file)}) for file in job.write_tables(workspace.project)),
            Call("tersa_tersa_recall", {"query": job.QUERY}),
            job.CONCLUSION,
        ]
    )

    # With a title, opencode makes no call to get one, which would take a reply from the script.
    workspace.run("opencode", "run", "--title", "Tariff", job.REQUEST)
    printed = workspace.run("opencode", "run", "--continue", job.APPROVAL)

    check(workspace, upstream.received, printed)
    assert {request.path for request in upstream.received} == {"/v1/messages"}


def test_gemini_cli(workspace: Workspace, upstream: Upstream) -> None:
    settings = {
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
        "mcpServers": {"tersa": {"command": str(BINARY), "args": ["mcp"], "trust": True}},
    }
    workspace.configure(".gemini/settings.json", json.dumps(settings))
    workspace.configure("shop/GEMINI.md", job.RULE)
    workspace.variables["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    upstream.script(
        [
            job.PLAN,
            Call("write_todos", {"todos": [{"description": todo, "status": "pending"} for todo in job.TODOS]}),
            *(Call("read_file", {"file_path": str(file)}) for file in job.write_tables(workspace.project)),
            Call("mcp_tersa_tersa_recall", {"query": job.QUERY}),
            job.CONCLUSION,
        ]
    )
    # With a model, it makes no call to choose one, which would take a reply from the script.
    gemini = ["gemini", "--model", "gemini-3.8-flash"]

    workspace.run(*gemini, "-p", job.REQUEST)
    printed = workspace.run(*gemini, "--resume", "latest", "-p", job.APPROVAL)

    check(workspace, upstream.received, printed)


def test_aider(workspace: Workspace, upstream: Upstream) -> None:
    """aider has no tools, so its plan and todo list are files, and the user's question recalls the buried line."""
    settings = ["model: openai/gpt-5.5", "show-model-warnings: false", "max-chat-history-tokens: 100000"]
    workspace.configure(".aider.conf.yml", "\n".join(settings))
    files = {"CONVENTIONS.md": job.RULE, "PLAN.md": job.PLAN, "TODO.md": "\n".join(f"- [ ] {t}" for t in job.TODOS)}
    for name, text in files.items():
        workspace.configure(f"shop/{name}", text)
    upstream.script(["The plan is sound.", *map(job.table, range(job.TABLES)), job.CONCLUSION])
    turns = [job.REQUEST, *(f"Draft table {n}." for n in range(job.TABLES)), f"When does the {job.QUERY} close?"]

    flags = [
        "--yes-always",
        "--no-stream",
        "--no-pretty",
        "--no-fancy-input",
        "--no-show-release-notes",
        "--no-gitignore",
    ]
    printed = workspace.run("aider", *flags, *(f"--read={name}" for name in files), stdin="\n".join(turns) + "\n")

    assert job.CONCLUSION in printed
    assert len(upstream.received) == len(turns)
    # aider ends each prompt with a reminder, which is not there in the next, and so neither is the note before it.
    job.assert_cache_breaks_only_at_folds(upstream.received, rewritten_by_client=2)
    job.assert_guidance_arrives(upstream.received)
    last = upstream.received[-1]
    assert job.BURIED not in job.brief(last)
    assert job.BURIED in last.history[-1]["content"].partition("<tersa-note>")[2]
