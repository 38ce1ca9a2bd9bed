"""Each test gets its own scripted provider and home folder. What the provider was sent stays in that folder."""

import json
from collections.abc import Iterator
from pathlib import Path

import pytest

from cache import CachingUpstream
from upstream import Upstream, listening
from workspace import Workspace


@pytest.fixture
def upstream(tmp_path: Path) -> Iterator[Upstream]:
    with listening(CachingUpstream()) as server:
        yield server
    (tmp_path / "forwarded.json").write_text(json.dumps([request.body for request in server.received], indent=1))


@pytest.fixture
def workspace(upstream: Upstream, tmp_path: Path) -> Workspace:
    return Workspace(tmp_path, upstream.url)
