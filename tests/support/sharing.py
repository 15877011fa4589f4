"""A class that several tasks extend at once, and scripts for them."""

from tests.support.model import call, edit, finish, plan, task

CLIENT = """\
class Client:
    def __init__(
        self,
        host,
    ):
        self.host = host
        self.is_open = False
        self.url = "http://" + host
"""
INIT = "client.py::Client.__init__"
FILES = {"client.py": CLIENT, "tests/test_client.py": "import client\n\nclient.Client('h')\n"}

TLS = edit("client.py", "http://", "https://")
LOWER = edit("client.py", '" + host', '" + host.lower()')
BOTH = '        self.url = "https://" + host.lower()\n'


def option(name):
    parameter = edit("client.py", "    ):", f"        {name}=None,\n    ):")
    return parameter + edit(
        "client.py", "self.is_open", f"self.{name} = {name}\n        self.is_open"
    )


def resolve(conflict=1, **how):
    return call("resolve_conflict", path="client.py", conflict=conflict, **how)


def one_after_the_other(bench, model, first, second, *later):
    """Tasks `a` and `b` share the constructor, and `b` finishes unaware that `a` has landed."""
    bench.commit(FILES)
    tasks = task("a", shares=[INIT], title="Use TLS"), task("b", shares=[INIT])
    model.script = {
        "planner": [plan(*tasks)],
        "coder:a": [(first + finish()).after(model.asked("coder:b"))],
        "coder:b": [(second + finish("Its own work.")).after(bench.logged("task.landed")), *later],
    }
