"""Finding each student's saved agent, and the code of its class."""

import base64
import hashlib
import json
import zipfile
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePosixPath

from rlcourse.errors import RlcourseError
from rlcourse.grading.projects.own_classes import code_at_save
from rlcourse.grading.projects.programs import Code, Program
from rlcourse.grading.submissions.file_choice import modules_beside
from rlcourse.grading.submissions.intake import find_submissions, one_submission
from rlcourse.grading.submissions.notebook import read_notebook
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
    code: Code = field(default_factory=Code)
    problem: str = ""  # Why it cannot be played.
    flags: list[str] = field(default_factory=list)
    handed: str = ""  # A digest of the agent and the student's own code.
    digest: str = ""  # A digest of the agent and what is run for it.
    is_submission: bool = True  # And not one agent that was named on the command line.

    def job(self) -> dict[str, object]:
        assert self.path is not None
        data = {"agent.zip": base64.b64encode(read_bytes(self.path, limit=MAX_AGENT_BYTES)).decode()}
        return {"class": self.kind, **asdict(self.code), "data": data}


def find_entries(
    source: Path, scratch: Path, out: Path, code: Sequence[Path], *, known: Collection[str] = ()
) -> tuple[list[Entry], list[str]]:
    """Return an entry for each student, and the names of the files that are no one's.

    `source` is one saved agent, one run folder, or a class's submissions. `code` may define any agent's class.
    """
    for path in code:
        read_notebook(path)  # A student's unreadable file is flagged, and the instructor's is refused.
    given = [Handed(path.name, path, 0, path.stem * (path.suffix == ".py"), False, path.name, None) for path in code]
    if source.is_file() and is_saved_agent(source):
        single = Submission(source.stem, files=[Handed(source.name, None, 0, "", False, source.name, source)])
    elif (source / "run.json").exists():
        single = one_submission(source.resolve(), scratch)
    else:
        download = find_submissions(source, scratch, [out], known=known)
        return [_entry(submission, given) for submission in download.submissions], download.ignored
    return [replace(_entry(single, given), is_submission=False)], []


def _entry(submission: Submission, given: list[Handed]) -> Entry:
    entry = Entry(submission.student, submission.name, flags=list(submission.problems))
    described = [(handed, _description(handed.data)) for handed in submission.files if handed.data]
    agents = [(handed, found) for handed, found in described if found.get("format") == "rlcourse-agent"]
    if not agents:
        entry.problem = "There is no saved agent. It is the zip that agent.save(path) writes."
        return entry
    # One that the student put at the top comes before those in their run folders.
    handed, description = max(agents, key=lambda pair: (-pair[0].name.count("/"), pair[0].order, pair[0].name))
    entry.file, entry.path, entry.kind = handed.name, handed.data, str(description.get("class") or "")
    assert entry.path is not None
    if len(agents) > 1:
        entry.flags.append(f"There are {len(agents)} saved agents. {handed.name} was played.")
    if entry.path.stat().st_size > MAX_AGENT_BYTES:
        entry.problem = f"{handed.name} is larger than {MAX_AGENT_BYTES // 2**20} MiB, which is the limit."
        return entry
    own = [other for other in submission.files if other.path and entry.kind]
    if entry.kind:
        everything = replace(submission, files=[*submission.files, *given])
        if not any(_find_code(entry, handed, sources, everything) for sources in (own, given)):
            entry.problem = f"The agent is a {entry.kind}, and no code that was handed in could define that class."
    saved = _digest(entry.path)
    entry.handed = _joined([saved, sorted(_digest(other.path) for other in own if other.path)])
    entry.digest = _joined([saved, asdict(entry.code), entry.flags])
    return entry


def _find_code(entry: Entry, agent: Handed, sources: list[Handed], submission: Submission) -> bool:
    files: dict[Program, str] = {}
    for source in sorted(sources, key=lambda other: (other.module == "", other.order)):
        assert source.path is not None
        try:
            program = Program(read_notebook(source.path).code, modules_beside(source, submission))
        except (RlcourseError, RecursionError) as error:
            entry.flags.append(f"{source.name} was not used. {error}")
            continue
        home, folder = PurePosixPath(source.name).parent, PurePosixPath(agent.name).parent
        files[program] = (
            str(folder.relative_to(home) / agent.original) if folder.is_relative_to(home) else agent.original
        )
    code, flags = code_at_save(entry.kind, files)
    entry.code = code or Code()
    entry.flags += flags
    return code is not None


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except PermissionError:  # It is flagged where it is read.
        return ""


def _joined(parts: list[object]) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _description(path: Path) -> dict[str, object]:
    with suppress(Exception), zipfile.ZipFile(path) as archive:  # Whatever is wrong with it, it is no agent.
        member = next(name for name in archive.namelist() if name.rpartition("/")[2] == "description.json")
        with archive.open(member) as file:
            return dict(json.loads(file.read(MAX_DESCRIPTION_BYTES)))
    return {}
