"""Reading the JUnit XML that any command may write to `$WORKBENCH_JUNIT`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from workbench.workspace.reports.folder import ReportFolder
from workbench.workspace.reports.run import Outcome, Run

_MAX_DEPTH = 100
_MAX_WORDS = 40


def variables(folder: ReportFolder) -> dict[str, str]:
    return {"WORKBENCH_JUNIT": str(folder.seen / "junit" / "junit.xml")}


def read(folder: ReportFolder, known: Sequence[Run]) -> Iterator[Run]:
    """Yield the tests in the file that are not among those of the `known` runs."""
    for _, content in folder.files("junit", "junit.xml"):
        if (root := parse(content)) is None:
            continue
        run, reported = Run("junit"), _endings(known)
        for suites, case in cases(root):
            name, result = case.get("name", ""), outcome(case)
            ending = _words(name.replace(f"{folder.seen_root}/", "")), result
            if reported[ending]:
                reported[ending] -= 1
            else:
                parts = dict.fromkeys([*suites, case.get("file"), case.get("classname")])
                run.tests.append(("::".join([*filter(None, parts), name]), result))
        if run.tests or not known:
            yield run


def parse(content: bytes) -> Element | None:
    try:
        return ElementTree.fromstring(content)
    except (ElementTree.ParseError, ValueError, LookupError):
        return None


def cases(
    element: Element, suites: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Element]]:
    """Yield each test case with the names of the suites that it is in."""
    if element.tag == "testcase":
        yield suites, element
    elif len(suites) < _MAX_DEPTH:
        name = element.get("name", "") if element.tag == "testsuite" else ""
        for child in element:
            yield from cases(child, (*suites, name))


def outcome(case: Element) -> Outcome:
    if case.find("skipped[@type='todo']") is not None:
        return "skipped"
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    return "passed" if case.find("skipped") is None else "skipped"


def _endings(runs: Sequence[Run]) -> Counter[tuple[str, Outcome]]:
    """Count the suffixes of the test ids. JUnit writers keep a test's name but vary its prefix."""
    found: Counter[tuple[str, Outcome]] = Counter()
    for test, result in (test for run in runs for test in run.tests):
        forms = (_words(form).split() for form in {test, test.rpartition("[")[0]})
        found.update({(" ".join(form[at:]), result) for form in forms for at in range(len(form))})
    return found


def _words(name: str) -> str:
    return " ".join(re.findall(r"\w+", name.removesuffix(".py"))[-_MAX_WORDS:])
