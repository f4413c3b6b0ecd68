"""What a report on the disk says of itself."""

import re
from dataclasses import dataclass
from pathlib import Path

# As templates/report.html writes them. Users' text is escaped, and so cannot imitate either.
_IDENTITY = re.compile(rb"<dt>Study</dt><dd><code>(\w+)</code>")
_GALLERY = b'<section id="gallery">'


@dataclass(frozen=True)
class WrittenReport:
    identity: str
    has_gallery: bool


def read_report(path: Path) -> WrittenReport | None:
    """None if there is no such file, or it is not a run's report."""
    page = path.read_bytes() if path.is_file() else b""
    identity = _IDENTITY.search(page)
    return WrittenReport(identity.group(1).decode(), _GALLERY in page) if identity else None
