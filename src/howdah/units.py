"""Sizes as people write them."""

import re

KIB = 1 << 10
MIB = 1 << 20
GIB = 1 << 30
_PREFIXES = "KMGTP"


def parse_size(text: str) -> int:
    """Bytes in "1048576", "512m", "1.5G" or "2GiB". Prefixes are binary, as in Hadoop."""
    match = re.fullmatch(rf"(\d+(?:\.\d+)?) *(?:([{_PREFIXES}])I?)?B?", text.strip().upper())
    if not match:
        raise ValueError(text)
    number, prefix = match.groups()
    scale: int = 1024 ** (_PREFIXES.index(prefix) + 1) if prefix else 1
    return int(number) * scale if number.isdigit() else int(float(number) * scale)


def format_size(size: float) -> str:
    unit = "B"
    for prefix in _PREFIXES:
        if size < 1024:
            break
        size, unit = size / 1024, f"{prefix}iB"
    return f"{size:.1f}".removesuffix(".0") + f" {unit}"
