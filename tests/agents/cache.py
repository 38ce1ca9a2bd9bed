"""A scripted provider with a prompt cache. Where Tersa sees none, it rightly folds on every call."""

import json
from typing import Any

from upstream import Upstream


def cached(value: Any) -> Any:
    """What a provider's cache goes by: no markers, and a string is the same as one text block."""
    if isinstance(value, list):
        return [cached(item) for item in value]
    if not isinstance(value, dict):
        return value
    if isinstance(value.get("content"), str):
        value = value | {"content": [{"type": "text", "text": value["content"]}]}
    return {key: cached(item) for key, item in value.items() if key != "cache_control"}


class CachingUpstream(Upstream):
    def cached_tokens(self) -> int:
        prompts = [
            json.dumps(cached([request.body.get("tools"), request.body.get("system"), request.history]))
            for request in self.received[-2:]
        ]
        if len(prompts) < 2:
            return 0
        differences = (at for at, (old, new) in enumerate(zip(*prompts, strict=False)) if old != new)
        return next(differences, min(map(len, prompts))) // 4
