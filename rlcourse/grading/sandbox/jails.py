"""On Linux, how a job's process enters its sandbox, and what the server clears away when the job has ended."""

import landlockpy
import seccompy

from rlcourse.grading.sandbox import confinement, landlock, spare_user, system_calls
from rlcourse.grading.sandbox.isolation import Sandbox


class Jail:
    """No sandbox."""

    def enter(self, scratch: str) -> None:
        pass

    def clear(self) -> None:
        pass


class Namespaces(Jail):
    def enter(self, scratch: str) -> None:
        confinement.enter_namespaces()


class Landlocked(Jail):
    def __init__(self, shown: list[str], covered: list[str]) -> None:
        if not (landlockpy.supported() and seccompy.supported()):
            raise SystemExit("this kernel has no Landlock, which came with Linux 5.13, or no seccomp")
        self.shown, self.covered = shown, covered
        confinement.adopt_orphans()

    def enter(self, scratch: str) -> None:
        landlock.restrict(self.shown, self.covered, scratch)
        confinement.drop_capabilities()
        system_calls.restrict()

    def clear(self) -> None:
        confinement.wait_for_orphans()


class SpareUser(Jail):
    def __init__(self) -> None:
        if not seccompy.supported():
            raise SystemExit("this kernel has no seccomp")
        self.user = spare_user.unused_id()
        confinement.adopt_orphans()

    def enter(self, scratch: str) -> None:
        spare_user.become(self.user, scratch)
        system_calls.restrict()

    def clear(self) -> None:
        confinement.wait_for_orphans()
        spare_user.remove_files_of(self.user)


def jail_for(sandbox: str | None, shown: list[str], covered: list[str]) -> Jail:
    match sandbox:
        case Sandbox.BUBBLEWRAP:
            return Namespaces()
        case Sandbox.LANDLOCK:
            return Landlocked(shown, covered)
        case Sandbox.SPARE_USER:
            return SpareUser()
    return Jail()
