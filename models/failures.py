"""The first home of these two errors, kept for programs that import them from here."""

from threadkeep.errors import RateLimited, TooLarge

__all__ = ["RateLimited", "TooLarge"]
