"""Each test gets its own scripted upstream, and a proxy before it."""

import threading
from collections.abc import Iterator
from pathlib import Path

import pytest

from proxy import Tersa, serving
from upstream import Upstream


@pytest.fixture
def upstream() -> Iterator[Upstream]:
    with Upstream() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def tersa(upstream: Upstream, tmp_path: Path) -> Iterator[Tersa]:
    """Its ceiling is low, so that a dozen calls are enough to fold."""
    with serving(tmp_path, upstream.url, "context.max_tokens = 1500") as proxy:
        yield proxy
