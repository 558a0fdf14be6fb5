"""Stream addresses. A secret may be anywhere in the login, the path or the query, so none of those is ever shown."""

import re
from collections.abc import Iterable

from sketchtrack.refining.model import CPU_BUILD_INDEX

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]{1,15}:"
_HOST = re.compile(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::[0-9]{1,5})?")
_ADDRESS = re.compile(
    rf"""{_SCHEME}/+\S+                          # with one slash if it was taken for a path
    | (?<![^\s('"])(?: [^\s:/@('"]+:\S*@\S+      # typed without its scheme: a login,
    | [^\s?('"]+\?\S*=\S*                        # a query,
    | (?:[\w.-]+:[0-9]+|[0-9]+(?:\.[0-9]+){{3}})/\S+ )  # or a path after a port or a numbered host
    """,
    re.VERBOSE,
)
_HIDDEN = "***"


def is_url(text: str) -> bool:
    return re.match(_SCHEME + "//", text) is not None


def without_secrets(address: str) -> str:
    """The scheme, host and port of one address, with a mark for each part that is left out."""
    scheme, authority, rest = re.fullmatch(f"((?:{_SCHEME}/+)?)([^/?#]*)(.*)", address, re.DOTALL).groups()  # type: ignore[union-attr]
    login, _, host = authority.rpartition("@")
    # An @ further on may end a password that holds a slash, and then what looks like the host is a part of it.
    if "@" in rest or not _HOST.fullmatch(host):
        return scheme + _HIDDEN
    return scheme + f"{_HIDDEN}@" * bool(login) + host + (rest if rest in ("", "/") else f"/{_HIDDEN}")


def masked_text(text: str, typed: Iterable[str] = ()) -> str:
    """A message with every address in it masked. Those among `typed` are found even if they hold spaces."""
    for word in typed:
        if found := re.search(f"{_SCHEME}//.*", word, re.DOTALL):
            for form in (found[0], found[0].replace("//", "/")):
                text = text.replace(form, without_secrets(form))

    def mask(found: re.Match[str]) -> str:
        address = re.sub(r"['\")]?[;,:.]?$", "", found[0])  # the sentence's own punctuation stays
        if address == CPU_BUILD_INDEX:  # our own advice
            return found[0]
        return without_secrets(address) + found[0][len(address) :]

    return _ADDRESS.sub(mask, text)
