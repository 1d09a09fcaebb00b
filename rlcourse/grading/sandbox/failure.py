"""The error for whatever is our fault. It stops the command, and is never recorded against a student."""

from rlcourse.errors import RlcourseError


class CannotStart(RlcourseError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"The answers could not be run: {reason}. No mark was given for the work in hand.")
        self.reason = reason
