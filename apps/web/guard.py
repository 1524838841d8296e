"""Keeps other sites and other machines out, and tells the browser to run and load nothing but our own files."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import HTTPException
from starlette.datastructures import Headers

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types markdown"
)
HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",  # what was forgotten must not stay in the browser's cache
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",  # or a link in a reply would be looked up unclicked
}


def is_the_page(path: str) -> bool:
    """Its files hold nothing of a user's."""
    return path == "/" or path.startswith("/static/")


def refuse_other_sites(path: str, headers: Headers) -> None:
    host, origin = headers.get("host", "").lower(), headers.get("origin")
    foreign_origin = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
    foreign_embed = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")  # these send no Origin
    if foreign_origin or (foreign_embed and not is_the_page(path)):
        raise HTTPException(403, "Requests from other sites are refused.")


def names_loopback(headers: Headers) -> bool:
    """A site can point its own name at 127.0.0.1. With a token or a key any name will do: that site has neither."""
    try:
        name = urlsplit(f"//{headers.get('host', '').lower()}").hostname or ""
        return name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False
