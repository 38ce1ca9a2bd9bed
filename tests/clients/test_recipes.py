"""Runs each Python and JavaScript block of docs/clients.md, as it is written there."""

import re

import pytest

from answers import Call
from proxy import ROOT, Tersa, interpreter
from upstream import Upstream

PAGE = (ROOT / "docs" / "clients.md").read_text()
RECIPES = [
    pytest.param(block["language"], block["code"], id=section.partition("\n")[0])
    for section in re.split("\n###? ", PAGE)
    for block in re.finditer(r"```(?P<language>python|js)\n(?P<code>.*?)```", section, re.DOTALL)
]
RECALLING = [recipe for recipe in RECIPES if "tersa_recall" in str(recipe.values)]
assert 0 < len(RECALLING) < len(RECIPES)

# Stands in for the user's Google login, so that no SDK looks for one.
SIGNED_IN = """import google.auth, google.oauth2.credentials
login = google.oauth2.credentials.Credentials("a-made-up-token")
login.refresh = lambda _: None
google.auth.default = lambda **_: (login, "shop")
"""


def run(tersa: Tersa, language: str, code: str) -> str:
    command = [interpreter(".py"), "-"] if language == "python" else [interpreter(".mjs"), "--input-type=module"]
    code = SIGNED_IN + code if "vertex" in code.lower() else code
    return tersa.client(command, stdin=code.replace("http://127.0.0.1:8484", tersa.url), folder="examples/node")


@pytest.mark.parametrize(("language", "code"), [recipe for recipe in RECIPES if recipe not in RECALLING])
def test_a_recipe_names_user_and_session_and_gets_usage(
    tersa: Tersa, upstream: Upstream, language: str, code: str
) -> None:
    printed = run(tersa, language, code)

    assert printed.strip() == "Noted."
    [request] = upstream.received
    assert request.streams
    if request.path.endswith("/chat/completions"):
        assert request.body["stream_options"]["include_usage"]
    tersa.flush()
    report = tersa.api("GET", "/v1/report")
    assert [group["name"] for group in report["by_user"] + report["by_session"]] == ["ana", "ticket-42"]
    assert report["estimated_share"] == 0


@pytest.mark.parametrize(("language", "code"), RECALLING)
def test_a_recipes_recall_tool_gets_back_what_was_folded(
    tersa: Tersa, upstream: Upstream, language: str, code: str
) -> None:
    buried, filler = "The spare key hangs behind the boiler.", "The parcel moves on to the next depot. " * 20
    history = []
    for step in range(16):
        answer = f"{filler}\n{buried if step == 1 else ''}\n{filler}"
        history += [{"role": "user", "content": f"Describe step {step}."}, {"role": "assistant", "content": answer}]
    history.append({"role": "user", "content": "Go on."})
    upstream.script([Call("tersa_recall", {"query": "spare key"})])

    printed = run(tersa, language, f"history = {history!r}\n{code}")

    assert printed.strip() == "Noted."
    asking, answered = upstream.received
    assert buried not in asking.prompt
    assert re.search(f"nothing was left out.*<tersa-note>.*{buried}", str(answered.history[-1]))
