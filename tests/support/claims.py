"""Short ways to write claims, and to put a claim plane into a given state."""

from workbench.claims.admission import ask_admission
from workbench.claims.plane import Plane
from workbench.events.intents import Claim
from workbench.events.plans import Task
from workbench.events.resources import Resource

HEAD = "0" * 40


def claim(text, commutes=None):
    return Claim(resource=Resource.parse(text), commutes=commutes)


def task(name, *writes, **fields):
    return Task(id=name, title=name, writes=writes, **fields)


def plane_with(*tasks):
    """A plane on which `tasks` have asked for admission, in that order."""
    plane = Plane(HEAD)
    for asking in tasks:
        plane.apply(asking.id, ask_admission(plane, asking, HEAD))
    return plane
