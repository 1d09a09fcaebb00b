"""Finding each student's saved agent, and the code of its class."""

import base64
import json
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from rlcourse.errors import RlcourseError
from rlcourse.grading.submissions.file_choice import modules_beside
from rlcourse.grading.submissions.intake import find_submissions, one_submission
from rlcourse.grading.submissions.notebook import read_notebook
from rlcourse.grading.submissions.slicing import find_definition
from rlcourse.grading.submissions.submission import Handed, Submission
from rlcourse.grading.submissions.unpacking import is_saved_agent
from rlcourse.storage.text import read_bytes

MAX_AGENT_BYTES, MAX_DESCRIPTION_BYTES = 48 * 2**20, 32 * 2**20


@dataclass
class Entry:
    student: str
    name: str = ""
    file: str = ""
    path: Path | None = None
    kind: str = ""  # The name of the student's own class, if the agent is of one.
    statements: list[str] = field(default_factory=list)
    modules: dict[str, str] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)

    def job(self) -> dict[str, object]:
        assert self.path is not None
        data = {"agent.zip": base64.b64encode(read_bytes(self.path, limit=MAX_AGENT_BYTES)).decode()}
        return {"class": self.kind, "statements": self.statements, "modules": self.modules, "data": data}


def find_entries(source: Path, scratch: Path, out: Path, code: Sequence[Path]) -> list[Entry]:
    """`source` is one saved agent, one run folder, or a class's submissions. `code` may define any agent's class."""
    if source.is_file() and is_saved_agent(source):
        submissions = [Submission(source.stem, files=[Handed(source.name, None, 0, "", False, source.name, source)])]
    elif (source / "run.json").exists():
        submissions = [one_submission(source.resolve(), scratch)]
    else:
        submissions = find_submissions(source, scratch, [out]).submissions
    for path in code:
        read_notebook(path)  # A student's unreadable file is passed over, and the instructor's is refused.
    given = [Handed(path.name, path, 0, path.stem * (path.suffix == ".py"), False, path.name, None) for path in code]
    return [_entry(submission, given) for submission in submissions]


def _entry(submission: Submission, given: list[Handed]) -> Entry:
    entry = Entry(submission.student, submission.name, flags=list(submission.problems))
    described = [(handed, _description(handed.data)) for handed in submission.files if handed.data]
    agents = [(handed, found) for handed, found in described if found.get("format") == "rlcourse-agent"]
    if not agents:
        return entry
    # One that the student put at the top comes before those in their run folders.
    handed, description = max(agents, key=lambda pair: (-pair[0].name.count("/"), pair[0].order, pair[0].name))
    entry.file, entry.path, entry.kind = handed.name, handed.data, str(description.get("class") or "")
    if len(agents) > 1:
        entry.flags.append(f"There are {len(agents)} saved agents. {handed.name} was played.")
    submission.files += given
    sources = [other for other in submission.files if other.path and entry.kind]
    for source in sorted(sources, key=lambda other: (other.module == "", other.order)):
        with suppress(RlcourseError):
            notebook = read_notebook(source.path)  # type: ignore[arg-type]
            if re.search(rf"^\s*class +{re.escape(entry.kind)}\b", "\n".join(notebook.code), re.M):
                answer = find_definition(entry.kind, notebook, modules_beside(source, submission))
                entry.statements, entry.modules = [s.source for s in answer.statements], answer.modules
    return entry


def _description(path: Path) -> dict[str, object]:
    with suppress(Exception), zipfile.ZipFile(path) as archive:  # Whatever is wrong with it, it is no agent.
        member = next(name for name in archive.namelist() if name.rpartition("/")[2] == "description.json")
        with archive.open(member) as file:
            return dict(json.loads(file.read(MAX_DESCRIPTION_BYTES)))
    return {}
