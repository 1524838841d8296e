"""The wiring, the Studio entry and the LangGraph store."""
