"""Pushing with the user's git, and opening pull requests with their `gh`.

Unlike our other git calls, these keep the user's hooks, since a `pre-push` hook may upload large
files or guard against leaks. They have no terminal, so a prompt fails instead of waiting.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from tempfile import TemporaryFile

from workbench.errors import Failed
from workbench.text import clip, printable
from workbench.workspace.git import environment_without_repository
from workbench.workspace.repository import Repository

TIME_LIMIT = 300
"""The time limit of each call, in seconds."""

_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "GH_PROMPT_DISABLED": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "NO_COLOR": "1",
    "CLICOLOR_FORCE": "0",
}
_OWNER = re.compile(r"(?:(?:https?|ssh|git)://[^/]+/|[^/:]+:)([^/:]+)/[^/]+/?")


class RemoteError(Failed):
    """Raised when git or `gh` fails. The cause is the program's output."""


class Remote:
    def __init__(self, repository: Repository, name: str) -> None:
        self._root, self.name = repository.root, name
        # Pushing to a URL instead of a name leaves the remote-tracking refs unchanged.
        self._url = repository.git.run("remote", "get-url", "--push", "--", name).text
        self._is_only_remote = len(repository.git.run("remote").text.split()) == 1

    def branches(self) -> dict[str, str]:
        """Return the commit of each branch that the remote has now."""
        rows = self._call("git", "ls-remote", "--heads", "--", self._url).splitlines()
        return {ref.removeprefix("refs/heads/"): commit for commit, ref in map(str.split, rows)}

    def push(self, commit: str, branch: str, expected: str | None) -> None:
        """Point `branch` at `commit`, provided that it is still at `expected`, or still absent."""
        ref = f"refs/heads/{branch}"
        only_this = ("--no-follow-tags", "--recurse-submodules=no")
        lease = f"--force-with-lease={ref}:{expected or ''}"
        self._call("git", "push", "--quiet", *only_this, lease, "--", self._url, f"{commit}:{ref}")

    def find_pull_request(self, branch: str) -> str | None:
        """Return the address of the open pull request for `branch`, if `gh` finds one."""
        fields = "url,headRepositoryOwner"
        # Errors are ignored here, because `open_pull_request` reports them.
        with suppress(RemoteError, ValueError, LookupError, TypeError):
            found = self._gh("list", "--head", branch, "--state", "open", "--json", fields)
            for row in json.loads(found):
                # Somebody's fork may have a branch of the same name.
                if not self._owner or row["headRepositoryOwner"]["login"].lower() == self._owner:
                    return str(row["url"])
        return None

    def open_pull_request(
        self, branch: str, base: str | None, title: str, body: str, *, draft: bool
    ) -> str:
        """Open a pull request, and return its address."""
        # With several remotes, this one may be a fork of the repository that `gh` chooses.
        head = f"{self._owner}:{branch}" if self._owner and not self._is_only_remote else branch
        flags = ["--head", head, "--title", title, "--body-file", "-"]
        flags += [*(["--base", base] if base else []), *(["--draft"] if draft else [])]
        return self._gh("create", *flags, feed=body).strip().rpartition("\n")[2]

    def edit_pull_request(self, url: str, title: str | None, body: str | None) -> None:
        flags = ["--title", title] if title else []
        flags += [] if body is None else ["--body-file", "-"]
        self._gh("edit", url, *flags, feed=body or "")

    @property
    def _owner(self) -> str | None:
        return found[1].lower() if (found := _OWNER.fullmatch(self._url)) else None

    def _gh(self, *arguments: str, feed: str = "") -> str:
        if not shutil.which("gh"):
            raise RemoteError("`gh` is not installed.", "Install it from https://cli.github.com.")
        return self._call("gh", "pr", *arguments, feed=feed)

    def _call(self, *command: str, feed: str = "") -> str:
        # Output goes to files, because a credential helper or ssh could keep a pipe open.
        with TemporaryFile() as stdout, TemporaryFile() as stderr:
            process = subprocess.Popen(
                command,
                cwd=self._root,
                env=environment_without_repository() | _NO_PROMPTS,
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
            try:
                process.communicate(feed.encode(errors="replace"), TIME_LIMIT)
            except subprocess.TimeoutExpired as error:
                raise RemoteError(
                    f"{command[0]} did not finish in {TIME_LIMIT} seconds."
                ) from error
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
                    process.wait()
            stdout.seek(0)
            stderr.seek(0)
            printed, errors = (file.read().decode(errors="replace") for file in (stdout, stderr))
        if process.returncode:
            message = re.sub(r"(?<=://)[^/@\s]+@", "", printed + errors)  # a URL may hold a token
            status = f"{command[0]} exited with status {process.returncode}."
            raise RemoteError(clip(printable(message).strip(), 2000) or status)
        return printed
