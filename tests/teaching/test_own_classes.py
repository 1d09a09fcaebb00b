"""Which code `rlcourse evaluate` takes for a student's own class."""

import json

import pytest

from rlcourse.grading.projects.entries import find_entries
from tests.grading.handing_in import of_cells, zipped

GRID = "class Grid:\n    def act(self):\n        return scaled(CELLS)\n"
START = "CELLS = 10\ndef scaled(x):\n    return x\n" + GRID
MAKE, SAVE = "agent = Grid()", "agent.save('agent.zip')"
AGENT = zipped({"description.json": json.dumps({"format": "rlcourse-agent", "class": "Grid"})})


def entry_of(room, tmp_path, files, saved="agent.zip"):
    for student in ("kim", "lee"):
        for name, content in {**files, saved: AGENT}.items():
            room.add(f"{student}/{name}", content)
    return find_entries(room.source, tmp_path, room.out, [])[0][0]


def action(entry):
    exec("\n".join(entry.code.before_making), names := {})
    agent = names["Grid"]()
    exec("\n".join(entry.code.after_making), names)
    return agent.act()


CERTAIN = {
    "a later constant": [MAKE, SAVE, "CELLS = 4"],
    "a later helper": [MAKE, SAVE, "def scaled(x):\n    return 0"],
    "a later class": [MAKE, SAVE, GRID.replace("CELLS", "4")],
    "a later method": [MAKE, SAVE, "Grid.act = lambda self: 4"],
    "a class between making and saving": [MAKE, GRID.replace("CELLS", "4"), "other = Grid()", SAVE],
    "a constant between making and saving": ["CELLS = 4", MAKE, "CELLS = 10", SAVE, "CELLS = 4"],
    "other files": ["CELLS = 3", MAKE, "agent.save('a.zip')", "CELLS = 10", SAVE, "CELLS = 4", "agent.save('b.zip')"],
    "a later run folder": [MAKE, SAVE, "CELLS = 4", "rl.train(Grid(), env, out='run')", "clip.save(name + '.gif')"],
    "a file that was renamed": [MAKE, "agent.save('mine.zip')", "CELLS = 4", "figure.save('a.png')"],
    "a function": ["def go(path):\n    Grid().save(path)", "go('agent.zip')", "CELLS = 4", "go(path='b.zip')"],
    "a function within one": [
        "def keep(a):\n    a.save('agent.zip')\ndef go():\n    keep(Grid())",
        "go()",
        "CELLS = 4",
    ],
    "a script's main block": ["CELLS = 3", f"if __name__ == '__main__':\n CELLS = 10\n {MAKE}\n {SAVE}\n CELLS = 4"],
    "two saves that agree": [MAKE, SAVE, "CELLS = 10", SAVE],
    "no save, and no doubt": [MAKE],
}
DOUBTFUL = {
    "one name twice": [MAKE, SAVE, "CELLS = 4", SAVE],
    "two other names": [MAKE, "agent.save('a.zip')", "CELLS = 4", "agent.save('b.zip')"],
    "a name that is not known": [MAKE, SAVE, "CELLS = 4", "agent.save(input())"],
    "no save": [MAKE, "CELLS = 4"],
    "a loop": ["for CELLS in (4, 10):\n    Grid().save(f'{CELLS}.zip')"],
    "a global set by the function that saves": [
        "def go():\n global CELLS\n CELLS = 4\n Grid().save('agent.zip')",
        "go()",
    ],
    "a list that a function changes": ["CELLS = []\ndef grow():\n    CELLS.append(1)", "grow()", MAKE, SAVE],
    "a table that training fills": ["CELLS = {}", GRID + "    def learn(self):\n        CELLS[0] = 1", MAKE, SAVE],
    "a random value": ["import random\nCELLS = random.random()", MAKE, SAVE],
}


@pytest.mark.parametrize("case", CERTAIN)
def test_the_code_is_as_it_stood_at_the_save(room, tmp_path, case):
    entry = entry_of(room, tmp_path, {"project.ipynb": of_cells(START, *CERTAIN[case])})
    assert (action(entry), entry.flags) == (10, [])


@pytest.mark.parametrize("case", DOUBTFUL)
def test_what_cannot_be_told_is_flagged(room, tmp_path, case):
    entry = entry_of(room, tmp_path, {"project.ipynb": of_cells(START, *DOUBTFUL[case])})
    assert len(entry.flags) == 1 and "CELLS" in entry.flags[0]


@pytest.mark.parametrize("saved, cells", [("runs/fine/agent.zip", 10), ("runs/coarse/agent.zip", 4), ("agent.zip", 2)])
def test_a_run_folder_is_matched_to_its_training(room, tmp_path, saved, cells):
    fine, coarse = "rl.train(Grid(), env, out=OUT / 'fine')", "rl.train(Grid(), env, out=f'{OUT}/coarse')"
    work = of_cells(START, "OUT = Path('runs')", fine, "CELLS = 4", coarse, "CELLS = 2", MAKE, SAVE)
    entry = entry_of(room, tmp_path, {"project.ipynb": work}, saved)
    assert (action(entry), entry.flags) == (cells, [])


@pytest.mark.parametrize("start, make", [("from grid import Grid", MAKE), ("import grid", "agent = grid.Grid()")])
def test_an_imported_class_has_its_own_modules_globals(room, tmp_path, start, make):
    module = START + "if __name__ == '__main__':\n    CELLS = 3\n"
    entry = entry_of(room, tmp_path, {"grid.py": module, "train.py": f"{start}\nCELLS = 4\n{make}\n{SAVE}"})
    assert (action(entry), entry.flags) == (10, [])


def test_a_module_that_a_cell_writes_is_as_it_was_imported(room, tmp_path):
    write = f"%%writefile grid.py\n{START}"
    work = of_cells(write, "from grid import Grid", MAKE, SAVE, write.replace("10", "4"))
    entry = entry_of(room, tmp_path, {"project.ipynb": work})
    assert (action(entry), entry.flags) == (10, [])


def test_a_modules_global_that_is_set_from_outside_is_flagged(room, tmp_path):
    work = of_cells("import grid", "grid.CELLS = 4", "agent = grid.Grid()", SAVE)
    assert "CELLS" in entry_of(room, tmp_path, {"grid.py": START, "project.ipynb": work}).flags[0]
