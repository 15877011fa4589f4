"""An MCP server with no SDK, whose tools are given as JSON. Each returns its argument `result`."""

import json
import sys

for line in sys.stdin:
    request = json.loads(line)
    parameters = request.get("params", {})
    match request["method"]:
        case "initialize":
            about = {"serverInfo": {"name": "odd", "version": "1"}, "capabilities": {"tools": {}}}
            answer = {"result": about | {"protocolVersion": "2025-06-18"}}
        case "tools/list":
            answer = {"result": {"tools": json.loads(sys.argv[1])}}
        case "tools/call":
            own_name = {"content": [{"type": "text", "text": parameters["name"]}]}
            answer = {"result": parameters.get("arguments", {}).get("result", own_name)}
        case _:
            answer = {"error": {"code": -32601, "message": "There is no such method."}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
