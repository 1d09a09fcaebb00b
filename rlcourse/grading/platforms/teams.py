"""Microsoft Teams. Work is in Submitted files/Name/Assignment/Version N, beside drafts in Working files."""

import re
from collections.abc import Collection, Sequence

from rlcourse.grading.platforms.platform import Owner, Platform
from rlcourse.grading.submissions.unpacking import Entry

SUBMITTED = "Submitted files"
_VERSION = re.compile(r"(?:Version|Versión|Versione|Versão|Versie|Versjon|Wersja) (\d+)")


class Teams(Platform):
    name = "teams"

    def owners(self, entries: Sequence[Entry], known: Collection[str]) -> dict[Entry, Owner]:
        files = [entry for entry in entries if len(entry.parts) > 2 and entry.parts[-1]]
        # The folder's name is translated. In any language, it is the one in which every file is of some version.
        drafts = {entry.parts[0] for entry in files if not _version(entry)} - {SUBMITTED}
        found = {}
        for entry in files:
            if entry.parts[0] not in drafts:
                assignment = entry.parts[2] if len(entry.parts) > 3 else ""
                found[entry] = Owner(entry.parts[1], "", entry.parts[-1], _version(entry), assignment=assignment)
        return found

    def is_older(self, file: str, other: str) -> bool:
        """Each assignment counts its versions from 1."""
        first, second = (Entry(tuple(path.split("/"))) for path in (file, other))
        return first.parts[2:3] == second.parts[2:3] and 0 < _version(first) < _version(second)


def _version(entry: Entry) -> int:
    match = _VERSION.fullmatch(entry.parts[3]) if len(entry.parts) > 4 else None
    return int(match[1]) if match else 0
