import csv
import functools
import shutil

import pytest

from rlcourse.course.catalogue import find_lesson
from rlcourse.grading.classroom.batch import Batch
from rlcourse.grading.sandbox.runner import Limits, best_isolation
from tests.grading.handing_in import COURSE

isolation = functools.cache(best_isolation)


class Class:
    """A folder of submissions, and a folder of grades."""

    def __init__(self, folder):
        self.source, self.out, self.course = folder / "submissions", folder / "graded", folder / "course"
        self.source.mkdir()
        shutil.copytree(COURSE, self.course)

    def add(self, name, content):
        path = self.source / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)

    def grade(self, lesson="sums", **options):
        options = {"source": self.source, "isolation": isolation(), "limits": Limits(1.5, 600), **options}
        self.summary = Batch(find_lesson(lesson, self.course), out=self.out, **options).run()
        self.rows = {row["student"]: row for row in self.read("grades.csv")}
        return {student: row["score"] or row["status"] for student, row in self.rows.items()}

    def read(self, name):
        with open(self.out / name, encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def page(self, name):
        return (self.out / name).read_text("utf-8")

    def adjust(self, *lines):
        self.out.mkdir(exist_ok=True)
        (self.out / "adjustments.csv").write_text("\n".join(["student,exercise,score,comment", *lines]), "utf-8")


@pytest.fixture
def room(tmp_path):
    return Class(tmp_path)
