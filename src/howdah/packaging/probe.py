"""A shell script that looks for Pythons on a node."""

from __future__ import annotations

import shlex
from pathlib import Path

from howdah.packaging import start
from howdah.packaging.targets import Node

_OTHERS = "--others"
_SCRIPT = """\
program={program}
describe() {{ "$1" -c "$program" --describe </dev/null 2>/dev/null; }}
echo "${{NM_HOST:-$(uname -n)}}"
describe {wanted}
echo {others}
for folder in $(echo "$PATH" | tr : ' ') /usr/local/bin /opt/*/bin /opt/rh/*/root/usr/bin; do
    for python in "$folder"/python3 "$folder"/python3.[1-9][0-9]; do
        [ -x "$python" ] && describe "$python"
    done
done
exit 0
"""


def script(wanted: str) -> str:
    program = Path(start.__file__).read_text(encoding="utf-8")
    return _SCRIPT.format(program=shlex.quote(program), wanted=shlex.quote(wanted), others=_OTHERS)


def findings(output: str, wanted: str) -> tuple[Node, list[Node]]:
    """The Python that was asked for, and all those that could run tasks."""
    first, _, others = output.partition(_OTHERS)
    chosen = Node.reported_in(first) or Node(first.strip().partition("\n")[0], wanted)
    return chosen, [node for node in dict.fromkeys(Node.all_reported_in(others)) if not node.problem]
