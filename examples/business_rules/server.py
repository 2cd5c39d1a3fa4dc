"""The rules of a made-up bicycle shop, as an MCP server: python server.py [--transport …]"""

import argparse
from typing import Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

LATE_FEE_A_DAY = 12
LATE_FEE_CAP = 150
DELIVERY_FEE_A_KM = 3
FREE_DELIVERY_FROM = 500
WARRANTY_MONTHS = {"frame": 60, "battery": 24, "tyre": 6}

server = MCPServer("bicycle-shop-rules", version="1.0", log_level="WARNING")


def ruling(text: str) -> str:
    """Without the second sentence, a small model calls the tool again and again."""
    return f"{text} Now tell the customer this in one plain sentence."


@server.tool()
def late_fee(days_late: int) -> str:
    """The fee for a rented bicycle that came back late."""
    if days_late < 0:
        raise ToolError("days_late cannot be negative")
    fee = days_late * LATE_FEE_A_DAY
    if fee > LATE_FEE_CAP:
        return ruling(f"The late fee is capped at {LATE_FEE_CAP} euros.")
    return ruling(f"The late fee is {fee} euros.")


@server.tool()
def delivery_fee(distance_km: int, order_total: int) -> str:
    """The fee for delivering an order. The total is in euros."""
    if distance_km < 0 or order_total < 0:
        raise ToolError("distance_km and order_total cannot be negative")
    if order_total >= FREE_DELIVERY_FROM:
        return ruling("Delivery is free.")
    return ruling(f"Delivery costs {distance_km * DELIVERY_FEE_A_KM} euros.")


@server.tool()
def check_warranty(part: Literal["frame", "battery", "tyre"], months_owned: int) -> str:
    """Whether a part is still under warranty."""
    left = WARRANTY_MONTHS[part] - months_owned
    if left <= 0:
        return ruling(f"The warranty on the {part} has expired.")
    return ruling(f"The {part} is covered for {left} more months.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transport", choices=["stdio", "sse", "streamable-http"], default="stdio")
    parser.add_argument("--port", type=int, default=8765)
    given = parser.parse_args()
    address = {} if given.transport == "stdio" else {"host": "127.0.0.1", "port": given.port}
    server.run(given.transport, **address)
