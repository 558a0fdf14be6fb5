"""Stream addresses, and the secrets in them."""

import re

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]{1,15}:"
_SECRET_FIELD = re.compile(r"(?i)((?:pass|pwd|pw|pas\b|token|key|secret|auth|sig|credential)[a-z_-]{0,20}=)[^&\s]*")


def is_url(text: str) -> bool:
    return re.match(_SCHEME + "//", text) is not None


def without_secrets(address: str) -> str:
    """One address with its user name, password and tokens masked. A password may hold @, / or spaces unescaped."""
    return _SECRET_FIELD.sub(r"\1***", re.sub(rf"(?s)^({_SCHEME}/+)?.*@", r"\1***@", address))


def masked_text(text: str) -> str:
    """A message with every address in it masked, even one that lost a slash by being taken for a path."""
    return re.sub(rf"{_SCHEME}/+\S+|(?<!\S)[^\s:/@]+:\S*@\S+", lambda match: without_secrets(match[0]), text)
