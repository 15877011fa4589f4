"""A small ACP agent on the official SDK, which does what a script in its own folder says.

The script maps an agent's name to its turns, and a turn is a list of steps. All that it is told
goes to a file in that folder, and it takes the turn that comes after the prompts in there.
"""

import asyncio
import json
import os
import sys
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

import acp
from acp import schema
from pydantic.alias_generators import to_camel

HOME = Path(sys.argv[1])
SCRIPT = json.loads((HOME / "script.json").read_text())
RECORD = HOME / f"{os.environ['WORKBENCH_AGENT']}.jsonl"


def record(kind, text):
    with RECORD.open("a") as file:
        file.write(json.dumps([kind, text]) + "\n")


def options():
    return [
        schema.SessionConfigOptionSelect(
            id=f"the-{category}",
            name=category,
            category=category,
            type="select",
            current_value=values[0],
            options=[{"value": value, "name": value} for value in values],
        )
        for category, values in SCRIPT.get("options", {}).items()
    ]


class Agent:
    def on_connect(self, client):
        self.client, self.calls = client, 0

    async def initialize(self, protocol_version, client_capabilities, **_):
        record("may_read", client_capabilities.fs.read_text_file)
        return schema.InitializeResponse(
            protocol_version=SCRIPT.get("version", protocol_version),
            agent_capabilities={"promptCapabilities": {"image": SCRIPT.get("has_vision", False)}},
        )

    async def new_session(self, cwd, mcp_servers, **_):
        if (HOME / "logged-out").exists():
            raise acp.RequestError.auth_required()
        self.folder, self.server = Path(cwd), mcp_servers[0]
        record("start", cwd)
        if not SCRIPT.get("ignores_mcp"):
            await self.list_tools()
        modes = [{"id": name, "name": name} for name in SCRIPT.get("modes", ())]
        return schema.NewSessionResponse(
            session_id="one",
            config_options=options(),
            modes={"currentModeId": "", "availableModes": modes} if modes else None,
        )

    async def authenticate(self, method_id, **_):
        record("login", method_id)
        (HOME / "logged-out").unlink()

    async def set_config_option(self, config_id, value, **_):
        if value not in SCRIPT["options"][config_id.removeprefix("the-")]:
            raise acp.RequestError.invalid_params()
        record("chosen", value)
        return schema.SetSessionConfigOptionResponse(config_options=options())

    async def set_session_mode(self, mode_id, **_):
        record("chosen", mode_id)

    async def list_tools(self):
        """It speaks MCP by hand here, because the SDK takes a second to import."""
        env = {variable.name: variable.value for variable in self.server.env}
        server = await asyncio.create_subprocess_exec(
            self.server.command, *self.server.args, env=env, stdin=PIPE, stdout=PIPE
        )
        client = {"name": "guest", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        for message in (
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/list"},
        ):
            server.stdin.write(json.dumps(message | {"jsonrpc": "2.0"}).encode() + b"\n")
            if "id" in message:
                await server.stdout.readline()
        server.kill()
        await server.wait()

    async def prompt(self, prompt, session_id, **_):
        position = RECORD.read_text().count('["prompt"')
        record("prompt", prompt[0].text)
        for block in prompt[1:]:
            record("image", [block.mime_type, block.data])
        self.cancelled = asyncio.Event()
        turns = SCRIPT.get(os.environ["WORKBENCH_AGENT"], [])
        for name, *arguments in turns[position] if position < len(turns) else ():
            await getattr(self, f"do_{name}")(*arguments)
        usual = {"total_tokens": 110, "input_tokens": 100, "output_tokens": 10}
        usage = {to_camel(name): count for name, count in SCRIPT.get("usage", usual).items()}
        reason = "cancelled" if self.cancelled.is_set() else "end_turn"
        return {"stopReason": reason, "usage": usage}  # as real agents do, whatever the SDK has

    async def cancel(self, session_id, **_):
        self.cancelled.set()

    async def tell(self, update):
        await self.client.session_update(session_id="one", update=update)

    async def do_say(self, text):
        await self.tell(schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)))

    async def do_spend(self, total):
        await self.tell(
            schema.UsageUpdate(used=1, size=9, cost={"amount": total, "currency": "USD"})
        )

    async def do_shell(self, command):
        """It asks nobody, and reports nothing."""
        process = await asyncio.create_subprocess_shell(
            command, cwd=self.folder, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT
        )
        record("output", (await process.communicate())[0].decode())

    async def do_report(self, title, *printed):
        self.calls += 1
        await self.tell(
            schema.ToolCallStart(tool_call_id=f"t{self.calls}", title=title, kind="execute")
        )
        for text in printed:
            meta = {"terminal_output_delta": {"terminal_id": "t", "data": text}}
            await self.tell(schema.ToolCallProgress(tool_call_id=f"t{self.calls}", field_meta=meta))
        await self.tell(schema.ToolCallProgress(tool_call_id=f"t{self.calls}", status="completed"))

    async def do_write(self, path, content):
        try:
            where = str(self.folder / path)
            await self.client.write_text_file(session_id="one", path=where, content=content)
            read = await self.client.read_text_file(session_id="one", path=where, limit=1)
            record("write", read.content)
        except acp.RequestError as error:
            record("write", str(error))

    async def do_ask(self, path, old=None, new=None):
        """It makes the edit itself, if it is allowed to."""
        file, kinds = self.folder / path, ("allow_always", "allow_once", "reject_once")
        call = schema.ToolCallUpdate(tool_call_id="p", kind="edit", locations=[{"path": str(file)}])
        if old:
            call.content = [
                schema.FileEditToolCallContent(path=str(file), old_text=old, new_text=new)
            ]
        options = [schema.PermissionOption(option_id=k, name=k, kind=k) for k in kinds]
        answer = await self.client.request_permission(
            session_id="one", tool_call=call, options=options
        )
        record("permission", answer.outcome.option_id)
        if old and answer.outcome.option_id == "allow_once":
            file.write_text(file.read_text().replace(old, new))

    async def do_call(self, tool, arguments):
        from mcp import Client, StdioServerParameters

        env = {variable.name: variable.value for variable in self.server.env}
        launch = StdioServerParameters(command=self.server.command, args=self.server.args, env=env)
        async with Client(launch) as client:
            record("tools", [tool.name for tool in (await client.list_tools()).tools])
            record("result", (await client.call_tool(tool, arguments)).content[0].text)

    async def do_until_cancelled(self):
        await self.cancelled.wait()

    async def do_hang(self):
        await asyncio.Future()

    async def do_die(self):
        print("Out of memory", file=sys.stderr, flush=True)
        os._exit(1)


asyncio.run(acp.run_agent(Agent()))
