"""Recognising, from what a failed test run printed, that the sandbox is the likely cause."""

import re

_CAUSES = {
    (
        "Temporary failure in name resolution|Name or service not known|Could not resolve host"
        "|nodename nor servname|Network is unreachable|EAI_AGAIN|ENETUNREACH|getaddrinfo ENOTFOUND"
        "|UnknownHostException|dial tcp: lookup "
    ): (
        "It seems to need the network, which the sandbox does not have. `test_network = true` "
        "allows it."
    ),
    (r"docker\.sock|Cannot connect to the Docker daemon|\.s\.PGSQL\.\d|mysqld?\.sock"): (
        "It seems to need a server's socket, such as Docker's, which the sandbox hides. If the "
        "server has a port too, connect to that and list it in `ports`."
    ),
    (r"Connection refused|ConnectionRefusedError|ECONNREFUSED|Connect call failed"): (
        "It seems to need a server on this machine, such as a database, which it cannot reach. "
        "List its port in the `ports` setting."
    ),
    (
        r"Read-only file system|\bEROFS\b"
    ): "It seems to write outside the repository, where the sandbox is read-only.",
}


def likely_cause(output: str) -> str | None:
    """Return a sentence on how the sandbox may have caused a failure, if `output` suggests one."""
    found = (cause for signs, cause in _CAUSES.items() if re.search(signs, output, re.IGNORECASE))
    return next(found, None)
