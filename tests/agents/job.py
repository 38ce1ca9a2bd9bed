"""One job for every client: agree on a plan, read two dozen files, and then recall a line of the second."""

import json
import re
from itertools import pairwise
from pathlib import Path

from cache import cached
from upstream import Received

REQUEST = "Plan how to move the shipping rates to the new tariff."
APPROVAL = "Go ahead with that plan."
RULE = "Every amount in this repository is a whole number of cents."
STEPS = [
    f"{n}. Convert the {zone} zone, keep its old rates beside the new, and compare the two on last month's parcels."
    for n, zone in enumerate(["alpine", "baltic", "coastal", "desert", "estuary", "forest", "glacier", "harbour"], 1)
]
PLAN = "Here is the plan.\n" + "\n".join(STEPS) + "\nShall I start?"
TODOS = ["Survey the rate tables", "Rewrite the surcharge rounding", "Announce the cutover date"]
QUERY = "kestrel depot"
BURIED = "the kestrel depot closes its gate at a quarter past six"
CONCLUSION = "All the tables are surveyed."
TABLES = 24


def table(number: int) -> str:
    rows = [
        f"route {number}-{row}: up to {row + 1} kg costs {number * 97 + row * 13} cents by road" for row in range(110)
    ]
    if number == 1:
        rows[55] = f"remark: {BURIED}"
    return "\n".join(rows) + "\n"


def write_tables(project: Path) -> list[Path]:
    files = [project / f"rates_{number:02}.txt" for number in range(TABLES)]
    for number, file in enumerate(files):
        file.write_text(table(number))
    return files


def brief(request: Received) -> str:
    found = re.search("<tersa-brief>.*</tersa-brief>", request.prompt)
    return found[0] if found else ""


def assert_cache_breaks_only_at_folds(requests: list[Received], rewritten_by_client: int = 0) -> None:
    """`rewritten_by_client` is how many of a prompt's last messages a provider is not sent again as they were."""
    folds = 0
    for number, (before, after) in enumerate(pairwise(requests), 2):
        for key in ["system", "instructions", "systemInstruction"]:
            assert cached(after.body.get(key)) == cached(before.body.get(key)), f"call {number}"
        if brief(after) != brief(before):
            folds += 1
            assert len(after.prompt) < len(before.prompt), f"the brief changed in call {number}, with no fold"
        else:
            kept = len(before.history) - rewritten_by_client
            assert cached(after.history[:kept]) == cached(before.history[:kept]), f"call {number}"
    assert 1 <= folds <= len(requests) // 4


def assert_guidance_arrives(requests: list[Received]) -> None:
    """Every folded prompt holds the request, the rules file, the whole plan and the todo list."""
    folded = [json.dumps(request.body) for request in requests if brief(request)]
    assert folded
    for body in folded:
        assert [text for text in [REQUEST, RULE, *STEPS, *TODOS] if text not in body] == []


def assert_recall_is_filled(requests: list[Received]) -> None:
    *_, asking, answered = requests
    assert "tersa_recall" in brief(asking)
    assert BURIED not in asking.prompt
    result = json.dumps([entry for entry in answered.history if entry.get("role") != "system"][-1])
    assert re.search(f"nothing was left out.*<tersa-note>.*{BURIED}.*</tersa-note>", result), result
