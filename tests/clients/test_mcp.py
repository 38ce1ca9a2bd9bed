"""`tersa mcp`, through the official MCP client."""

import asyncio
import json
import subprocess
from typing import Any

import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.types import TextContent

from proxy import BINARY, TIMEOUT

SERVER = StdioServerParameters(command=str(BINARY), args=["mcp"])
both_handshakes = pytest.mark.parametrize("mode", ["auto", "legacy"])


@both_handshakes
def test_it_offers_one_read_only_tool_with_optional_arguments(mode: str) -> None:
    async def talk() -> None:
        async with Client(SERVER, mode=mode) as client:
            [tool] = (await client.list_tools()).tools
        assert tool.name == "tersa_recall"
        assert "read it again" in (tool.description or "")
        assert tool.annotations and tool.annotations.read_only_hint
        types = {name: field["type"] for name, field in tool.input_schema["properties"].items()}
        assert types == {"query": "string", "message": "integer", "page": "integer"}
        assert "required" not in tool.input_schema

    asyncio.run(talk())


@both_handshakes
def test_the_placeholder_carries_any_arguments_on_one_line(mode: str) -> None:
    calls: list[dict[str, Any] | None] = [{"query": 'a "café"\nbill'}, {"message": 7, "page": 2}, {"page": "x"}, None]

    async def talk() -> None:
        async with Client(SERVER, mode=mode) as client:
            with pytest.raises(MCPError, match="the only tool is tersa_recall"):
                await client.call_tool("another")
            for arguments in calls:
                result = await client.call_tool("tersa_recall", arguments)
                [content] = result.content
                assert isinstance(content, TextContent) and not result.is_error
                assert content.text.splitlines() == [
                    "tersa_recall " + json.dumps(arguments or {}, separators=(",", ":"), ensure_ascii=False),
                    "What was found follows. If nothing follows, nothing was left out.",
                ]

    asyncio.run(talk())


def test_it_ends_quietly_with_its_input_and_needs_no_policy_or_store() -> None:
    environment = {"TERSA_CONFIG": "no-such-file.toml"}
    ran = subprocess.run([BINARY, "mcp"], input=b"", env=environment, capture_output=True, timeout=TIMEOUT)

    assert (ran.returncode, ran.stdout, ran.stderr) == (0, b"", b"")
