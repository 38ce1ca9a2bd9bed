"""examples/reservation.py, killed at its two worst moments."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from answers import Call
from proxy import ROOT, TIMEOUT, Tersa
from upstream import Upstream

BOOKING = {"guests": 4, "when": "Friday 21:00"}


def book(tersa: Tersa) -> list[str]:
    return ["book", "dinner", "--patience", "1", "--restaurant", str(tersa.home / "bookings.jsonl")]


@contextmanager
def waiting(tersa: Tersa, *flags: str) -> Iterator[subprocess.Popen[str]]:
    """A run that has got as far as waiting for approval. It is killed on the way out."""
    command = [sys.executable, str(ROOT / "examples" / "reservation.py"), *book(tersa), *flags]
    with subprocess.Popen(command, env=tersa.client_environment, stdout=subprocess.PIPE, text=True) as run:
        try:
            assert run.stdout
            assert run.stdout.readline() == "Waiting for approval.\n"
            yield run
        finally:
            run.kill()


def test_a_booking_that_is_killed_twice_is_made_once(tersa: Tersa, upstream: Upstream) -> None:
    upstream.script([Call("propose_booking", BOOKING), "Yes, on Friday."])
    bookings = tersa.home / "bookings.jsonl"

    with waiting(tersa):
        assert tersa.api("GET", "/v1/sessions/dinner")["status"] == "waiting_for_event"
    with waiting(tersa, "--die-after-booking") as run:
        assert not bookings.exists()
        assert tersa.example("reservation.py", "approve", "dinner") == "approved\n"
        assert run.wait(TIMEOUT) == 1
    assert tersa.example("reservation.py", *book(tersa)) == "Yes, on Friday.\n"
    assert tersa.example("reservation.py", *book(tersa)) == "Already completed.\n"

    assert [json.loads(line) for line in bookings.read_text().splitlines()] == [{**BOOKING, "reference": "dinner"}]
    assert len(upstream.received) == 2
    assert "Friday 21:00" in upstream.received[-1].prompt
    action = tersa.api("GET", "/v1/sessions/dinner/actions/table")
    assert (action["state"], action["tries"]) == ("done", 1)


def test_a_rejected_booking_is_not_made(tersa: Tersa, upstream: Upstream) -> None:
    upstream.script([Call("propose_booking", BOOKING)])

    with waiting(tersa) as run:
        tersa.example("reservation.py", "reject", "dinner")
        assert run.communicate(timeout=TIMEOUT)[0] == "Not booked: the request was rejected.\n"

    assert not (tersa.home / "bookings.jsonl").exists()
    assert tersa.api("GET", "/v1/sessions/dinner")["status"] == "cancelled"
