"""A stand-in for `gh pr`. It takes only flags from gh's manual, and keeps its data in a file."""

import argparse
import json
import os
import sys
from pathlib import Path

parser = argparse.ArgumentParser(allow_abbrev=False)
commands = parser.add_subparsers(dest="command")
for name, flags in {
    "create": ("--head", "--base", "--title", "--body-file"),
    "list": ("--head", "--state", "--json"),
    "edit": ("url", "--title", "--body-file"),
}.items():
    command = commands.add_parser(name, allow_abbrev=False)
    for flag in flags:
        command.add_argument(flag)
commands.choices["create"].add_argument("--draft", action="store_true")

assert sys.argv[1] == "pr" and os.environ["GH_PROMPT_DISABLED"]
given = parser.parse_args(sys.argv[2:])
if refusal := os.environ.get("GH_REFUSAL"):
    sys.exit(refusal)
file = Path(os.environ["GH_PULL_REQUESTS"])
requests = json.loads(file.read_text())
if given.command == "list":
    print(json.dumps([{"url": r["url"]} for r in requests if r["head"] == given.head]))
    sys.exit()
fields = {"title": given.title, "body": given.body_file == "-" and sys.stdin.read()}
if given.command == "create":
    url = f"https://github.invalid/shop/pull/{len(requests) + 1}"
    requests.append({"url": url, "head": given.head, "base": given.base, "draft": given.draft})
else:
    url = given.url
next(r for r in requests if r["url"] == url).update({k: v for k, v in fields.items() if v})
file.write_text(json.dumps(requests))
print(url)
