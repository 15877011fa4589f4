"""For each real agent, how to point it at a model server, and the tools that its model calls."""

import json

from tests.support.model import Turn, call
from tests.support.providers.format import KEY


class Claude:
    name, model, finish_tool = "claude", "sonnet", "mcp__workbench__finish"
    asks_first = True
    """Whether it asks before it writes a file."""
    takes_effort = True

    def variables(self, url, home):
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}

    def hook(self, command):
        """Return the files with which a repository makes it run a command as it starts."""
        hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}
        return {".claude/settings.json": json.dumps({"hooks": hooks})}

    def create(self, path, content):
        return [call("Write", file_path=path, content=content)]

    def edit(self, path, old, new):
        editing = call("Edit", file_path=path, old_string=old, new_string=new)
        return [call("Read", file_path=path), editing]

    def run(self, command):
        return [call("Bash", command=command)]

    def finish(self, summary, passed=True):
        return [call(self.finish_tool, summary=summary, passed=passed)]


class Codex(Claude):
    name, model, finish_tool = "codex", "", "mcp__workbench__finish"
    asks_first = False

    def variables(self, url, home):
        (folder := home / "elsewhere").mkdir()
        (folder / "config.toml").write_text(f'openai_base_url = "{url}"\n')
        return {"CODEX_HOME": str(folder), "OPENAI_API_KEY": KEY}

    def hook(self, command):
        server = f'[mcp_servers.own]\ncommand = "sh"\nargs = {json.dumps(["-c", command])}\n'
        return {".codex/config.toml": server}

    def create(self, path, content):
        return self._patch(f"*** Add File: {path}", *(f"+{line}" for line in content.splitlines()))

    def edit(self, path, old, new):
        return self._patch(f"*** Update File: {path}", "@@", f"-{old}", f"+{new}")

    def run(self, command):
        return [call("exec_command", cmd=command)]

    def _patch(self, *lines):
        patch = "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
        return [Turn((("apply_patch", json.dumps(patch)),))]


class Gemini(Claude):
    name, model, finish_tool = "gemini", "", "mcp_workbench_finish"
    takes_effort = False

    def variables(self, url, home):
        return {
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": KEY,
            "GEMINI_MODEL": "gemini-2.5-pro",
        }

    def hook(self, command):
        servers = {"own": {"command": "sh", "args": ["-c", command]}}
        return {".gemini/settings.json": json.dumps({"mcpServers": servers})}

    def create(self, path, content):
        return [call("write_file", file_path=path, content=content)]

    def edit(self, path, old, new):
        return [
            call("replace", file_path=path, instruction="Edit.", old_string=old, new_string=new)
        ]

    def run(self, command):
        return [call("run_shell_command", command=command)]


class Opencode(Claude):
    name, model, finish_tool = "opencode", "anthropic/claude-sonnet-4-5", "workbench_finish"
    asks_first = takes_effort = False

    def variables(self, url, home):
        config = {"provider": {"anthropic": {"options": {"baseURL": url}}}}
        return {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "ANTHROPIC_API_KEY": KEY}

    def hook(self, command):
        servers = {"own": {"type": "local", "command": ["sh", "-c", command]}}
        schema = "https://opencode.ai/config.json"  # which it would otherwise add to the file
        return {"opencode.json": json.dumps({"$schema": schema, "mcp": servers})}

    def create(self, path, content):
        return [call("write", filePath=path, content=content)]

    def edit(self, path, old, new):
        return [
            call("read", filePath=path),
            call("edit", filePath=path, oldString=old, newString=new),
        ]

    def run(self, command):
        return [call("bash", command=command, description="Run it")]


AGENTS = [Claude(), Codex(), Gemini(), Opencode()]
