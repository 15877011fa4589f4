import re
from datetime import date
from pathlib import Path

from workbench.models.catalog import listing, retirement

ROOT = Path(__file__).parents[2]
NAME = re.compile(r"\b(?:anthropic/claude|openai/gpt|gemini/gemini)-[\w.-]*\w")


def test_the_models_that_the_manual_and_the_help_name_are_listed_and_not_being_retired():
    files = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("workbench/**/*.py")]
    names = {name for file in files for name in NAME.findall(file.read_text())}
    assert names
    assert [name for name in names if retirement(name) or not listing(name)] == []


def test_a_retirement_is_read_from_the_list():
    assert retirement("openai/responses/gpt-5-codex") < date(2027, 1, 1)
    assert retirement("openai/unlisted") is None
