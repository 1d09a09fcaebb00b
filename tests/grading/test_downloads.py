"""Each platform's download gives each student one id, and no file goes unlisted."""

import zipfile

import pytest

import rlcourse as rl
from rlcourse.grading.people import Person, known_as, possible_twins
from rlcourse.grading.submissions.intake import find_submissions
from tests.grading.handing_in import doubling, notebook, of_cells, zipped

WRONG, USES_HELPER = doubling("return numbers"), notebook(double="from mine import double")
HELPER = "def double(numbers):\n    return 2 * numbers"
FIRST, SECOND = "attempt_2026-10-01-10-15-00", "attempt_2026-10-02-09-00-00"


def students(tmp_path, names, form="zip", **options):
    files = names if isinstance(names, dict) else dict.fromkeys(names, "x")
    wrapping = {"zip": "", "wrapped": "download (2)/all/"}[form]
    (path := tmp_path / "all.zip").write_bytes(zipped({wrapping + name: text for name, text in files.items()}))
    download = find_submissions(path, tmp_path, lessons=["30_sums"], **options)
    assert sum(len(found.files) for found in download.submissions) + len(download.ignored) == len(files)
    return {found.student: len(found.files) for found in download.submissions}


@pytest.mark.parametrize("form", ["zip", "wrapped"])
@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ([f"Lab_2_{login}_{FIRST}_30_sums.ipynb" for login in (2601, 2602)], {"2601": 1, "2602": 1}),
        ([f"Lab_2_{login}_{FIRST}_a.ipynb" for login in ("a_lee", "bkim")], {"a_lee": 1, "bkim": 1}),
        ({f"Lab_a_lee_{FIRST}.txt": "Name: Ann Lee (a_lee)\n", f"Lab_a_lee_{FIRST}_a.ipynb": "x"}, {"a_lee": 2}),
        ([f"Lab_ann_poging_2026-10-01-10-15-00{end}" for end in (".txt", "_a.ipynb")], {"ann": 2}),
        (
            [
                "index.html",
                "11-7 - Ann Lee-Orr - Oct 1, 2026 1015 AM - a - b.ipynb",
                "12-7 - Bo- 1 okt. 2026 9_05/a.py",
            ],
            {"11": 1, "12": 1},
        ),
        (["11-7 - N0123456 - Ann Lee - 2026-10-01 1015 - a.ipynb"], {"11": 1}),
        (
            [
                "Submitted files/Ann/Sums/Version 1/a.ipynb",
                "Working files/Ann/Sums/a.ipynb",
                "Working files/Bo/Sums/a.py",
            ],
            {"Ann": 1},
        ),
        (["Abgaben/Ann/Sums/Version 1/a.ipynb", "Entwürfe/Ann/Sums/a.ipynb"], {"Ann": 1}),
    ],
)
def test_a_platforms_names(tmp_path, names, expected, form):
    assert students(tmp_path, names, form) == expected


def test_what_is_not_a_notebook_still_has_a_row_or_is_listed(room):
    room.add("Fay/30_sums.ipynb", notebook())
    for name in ("Bob.pdf", "Cy.7z", "Ed.html", "roster.csv"):
        room.add(name, "x")
    assert room.grade() == {"Fay": "7"} | dict.fromkeys(["Bob", "Cy", "Ed"], "no_notebook")
    assert room.read("ignored.csv") == [{"file": "roster.csv"}] and "  roster.csv" in room.summary.lines(room.out)


def test_files_that_differ_only_by_a_number_are_refused_unless_the_folder_is_a_known_students(tmp_path):
    names = ["Sums/30_sums.ipynb", "Sums/30_sums(1).ipynb", "Sums/30_sums (2).ipynb"]
    with pytest.raises(rl.RlcourseError, match="nothing says whose"):
        students(tmp_path, names)
    assert students(tmp_path, names, known=["sums"]) == {"sums": 3}


def test_sections_are_not_taken_for_students(tmp_path):
    with pytest.raises(rl.RlcourseError, match="work of several students"):
        students(tmp_path, ["A/ann.ipynb", "A/bo.ipynb", "B/cy.ipynb"], listed=["ann", "bo", "cy"])


def test_one_students_notebook_and_agent_are_one_student(tmp_path):
    rl.QLearning("FrozenLake-v1", seed=0).save(tmp_path / "agent.zip")
    agent = (tmp_path / "agent.zip").read_bytes()
    assert students(tmp_path, {"kim/project.ipynb": "x", "kim/agent.zip": agent}) == {"kim": 2}
    assert students(tmp_path, {"class/ann.zip": agent, "class/bo.zip": agent}) == {"ann": 1, "bo": 1}


def test_uploads_are_joined_and_the_latest_counts(room):
    room.add("11-7 - Ann Lee - Oct 1, 2026 1015 AM/a.ipynb", USES_HELPER)
    room.add("11-7 - Ann Lee - Oct 1, 2026 1017 AM/mine.py", HELPER)
    room.add("12-7 - Bo Kim - Oct 2, 2026 100 PM/a.ipynb", notebook())
    room.add("12-7 - Bo Kim - Oct 2, 2026 1205 AM/a.ipynb", WRONG)
    room.add("12-7 - Bo Kim - Sep 30, 2026 1100 PM/a.ipynb", WRONG)
    assert room.grade() == {"11": "7", "12": "7"}
    with zipfile.ZipFile(room.out / "feedback.zip") as archive:
        assert archive.namelist()[1] == "12-7 - Bo Kim - Oct 2, 2026 100 PM/feedback.html"


def test_a_teams_folder_with_several_assignments(room):
    other = of_cells("rl.check('bandits/ucb', ucb)")
    room.add("Submitted files/Ann/Week 1/Version 1/a.ipynb", other)
    room.add("Submitted files/Bo/Week 1/Version 1/a.ipynb", other)
    room.add("Submitted files/Ann/Week 2/Version 10/a.ipynb", notebook())
    room.add("Submitted files/Ann/Week 2/Version 9/a.ipynb", WRONG)
    assert room.grade() == {"Ann": "7"} and len(room.read("ignored.csv")) == 2
    room.add("Submitted files/Bo/Week 2/Version 1/a.ipynb", WRONG)
    assert room.grade(source=room.source / "Submitted files/Bo") == {"Ann": "7", "Bo": "5"}


def test_a_windows_zip_keeps_its_western_names_and_says_that_it_is_unsure(tmp_path):
    (path := tmp_path / "all.zip").write_bytes(zipped({"SXren.ipynb": "x"}).replace(b"SXren", "Søren".encode("cp850")))
    (found,) = find_submissions(path, tmp_path).submissions
    assert found.student == "Søren" and "encoding" in found.problems[0]


def test_a_full_disk_stops_the_command(room, tmp_path, monkeypatch):
    def full(source, copy):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "all.zip").write_bytes(zipped({"ann.ipynb": notebook()}))
    monkeypatch.setattr("shutil.copyfileobj", full)
    with pytest.raises(OSError, match="Free some space"):
        room.grade(source=path)
    assert not room.out.exists()


def test_a_late_file_in_another_spelling_is_the_same_student(room):
    room.add("Mia Ruiz.ipynb", WRONG)
    room.grade()
    (room.source / "Mia Ruiz.ipynb").unlink()
    room.add("MIA ruiz.ipynb", notebook())
    room.add("ruiz_mía.ipynb", WRONG)
    (draft := room.out / "feedback/.465b97ae0c98.part").write_text("half")
    assert room.grade() == {"Mia Ruiz": "7", "ruiz_mía": "5"} and not draft.exists()
    assert "same person as Mia Ruiz" in room.rows["ruiz_mía"]["flags"]


def test_who_is_one_person():
    assert known_as(["ann", "Ann", "BO", "30_sums - Cy"], ["ann", "bo", "Cy"]) == {
        "ann": "ann",
        "Ann": "Ann",
        "BO": "bo",
        "30_sums - Cy": "Cy",
    }
    people = [Person("101", "leeann"), Person("Ann Lee"), Person("Bo Lee"), Person("0042"), Person("42")]
    assert possible_twins(people) == [(people[0], people[1]), (people[3], people[4])]


def test_a_later_upload_of_only_a_helper_corrects_it(room):
    room.add("11-7 - Ann Lee - Oct 1, 2026 1015 AM/a.ipynb", USES_HELPER)
    room.add("11-7 - Ann Lee - Oct 1, 2026 1015 AM/mine.py", HELPER.replace("2 *", "3 *"))
    room.add("11-7 - Ann Lee - Oct 1, 2026 1017 AM/mine.py", HELPER)
    assert room.grade() == {"11": "7"}
