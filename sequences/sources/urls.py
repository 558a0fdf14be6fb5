"""Stream addresses, and the secrets in them."""

import re
from itertools import groupby

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]{1,15}:"
_SECRET_FIELD = re.compile(r"(?i)(?:pass|pwd|pw|pas\b|token|key|secret|auth|sig|credential)[a-z_-]{0,20}=([^&\s]*)")


def is_url(text: str) -> bool:
    return re.match(_SCHEME + "//", text) is not None


def without_secrets(address: str) -> str:
    """One address with its user name, password and tokens masked. A password may hold @, / or spaces unescaped."""
    hidden = {index for field in _SECRET_FIELD.finditer(address) for index in range(*field.span(1))}
    scheme = re.match(f"(?:{_SCHEME}/+)?", address)
    start, at = scheme.end() if scheme else 0, address.rfind("@")
    # An @ inside a query's password ends no login, unless a colon before the path says that one began.
    if at >= 0 and (at not in hidden or re.match(r"[^/]*:(?![0-9]+/)", address[start:])):
        hidden.update(range(start, at))
    runs = groupby(enumerate(address), lambda item: item[0] in hidden)
    return "".join("***" if is_hidden else "".join(letter for _, letter in run) for is_hidden, run in runs)


def masked_text(text: str) -> str:
    """A message with every address in it masked, even one that lost a slash by being taken for a path."""
    return re.sub(rf"{_SCHEME}/+\S+|(?<!\S)[^\s:/@]+:\S*@\S+", lambda match: without_secrets(match[0]), text)
