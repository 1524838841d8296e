"""The server of many users: the routes under /v1, MCP over HTTP, and what stands before them and the page."""
