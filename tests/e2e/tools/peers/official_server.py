"""An MCP server on the official SDK: over stdio, or over HTTP on the port that is given."""

import io
import os
import sys

from mcp.server import MCPServer
from mcp.server.mcpserver import Image
from mcp.types import ToolAnnotations
from PIL import Image as Picture

server = MCPServer("official")


@server.tool(annotations=ToolAnnotations(readOnlyHint=True))
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def picture() -> Image:
    data = io.BytesIO()
    Picture.new("RGB", (5, 3)).save(data, "PNG")
    return Image(data=data.getvalue(), format="png")


@server.tool()
def broken() -> str:
    raise ValueError("it broke")


@server.tool()
def reach() -> str:
    try:
        os.close(os.open("made", os.O_CREAT | os.O_WRONLY))
    except OSError:
        return f"read-only {os.environ.get('GRANTED')} {os.environ.get('OTHER')}"
    return "wrote"


if len(sys.argv) > 1:
    server.run("streamable-http", port=int(sys.argv[1]), json_response=sys.argv[2] == "json")
else:
    server.run()
