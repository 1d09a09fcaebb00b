"""Printing text that may hold students' file names."""


def print_lines(lines: list[str]) -> None:
    for line in lines:
        print("".join(character if character.isprintable() else "?" for character in line), flush=True)
