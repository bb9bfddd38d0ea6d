"""What must never be stored or shown."""

import re

MASK = "<redacted>"

_SECRET_NAME = re.compile(
    r"secret|passw(or)?d|passphrase|credentials?$|token$|authorization|"
    r"(^|[._-])(pass|pwd|sas)$|(access|account|api|private|encryption)[._-]?key|[._]sas[._]",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"(://[^/:@\s]*:)[^@\s]+@")
_NAME = re.compile(r"(?<![\w.-])([\w.-]+)=")
_ASSIGNMENT = re.compile(_NAME.pattern + r"[^\s,;&]+")


def is_secret(name: str) -> bool:
    """Whether a setting, an option or an environment variable of this name holds a secret."""
    return bool(_SECRET_NAME.search(re.sub(r":?-.*", "", name) if name.startswith("env.") else name))


def mask_text(text: str) -> str:
    """Hide secrets inside a value: a URL's password, or `password=...` in a connection string or a list of flags."""
    text = _URL_PASSWORD.sub(rf"\1{MASK}@", text)
    return _ASSIGNMENT.sub(lambda match: _masked_assignment(match[0]), text)


def _masked_assignment(text: str) -> str:
    """Its value may hold further ones, as in `url=jdbc:mysql://db?password=...`."""
    secret = next((name for name in _NAME.finditer(text, 0, len(text) - 1) if is_secret(name[1])), None)
    return text[: secret.end()] + MASK if secret else text
