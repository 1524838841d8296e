"""One turn: `begin`, `context`, `commit`. The nodes, the middleware and the proxy are adapters to it."""
