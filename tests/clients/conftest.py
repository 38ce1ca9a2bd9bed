"""Each test gets its own scripted upstream, and a proxy before it."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from proxy import Tersa, serving
from upstream import Upstream, listening


@pytest.fixture
def upstream() -> Iterator[Upstream]:
    with listening(Upstream()) as server:
        yield server


@pytest.fixture
def tersa(upstream: Upstream, tmp_path: Path) -> Iterator[Tersa]:
    """Its ceiling is low, so that a dozen calls are enough to fold."""
    with serving(tmp_path, upstream.url, "context.max_tokens = 1500") as proxy:
        yield proxy
