"""The zip that agents are saved in: one JSON description and NumPy arrays. No pickle, no code."""

import io
import json
import math
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from rlcourse.errors import RlcourseError
from rlcourse.storage.files import PathLike, atomic_write

Json = dict[str, Any]
FORMAT_VERSION = 3
MAX_BYTES = 4 * 2**30  # Unpacked.
MAX_DESCRIPTION_BYTES = 256 * 2**20
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, RuntimeError)


def write_archive(path: PathLike, kind: str, description: Json, arrays: dict[str, np.ndarray]) -> Path:
    header = {"format": f"rlcourse-{kind}", "version": FORMAT_VERSION, **description}
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("description.json", _as_json(header), zipfile.ZIP_DEFLATED)
        for name, array in arrays.items():
            with archive.open(f"arrays/{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return Path(path).expanduser()


def _as_json(description: Json) -> str:
    try:
        return json.dumps(description)
    except TypeError as error:
        raise RlcourseError(f"Cannot save: a setting is not a number, a string or a list of them ({error}).") from error


def read_archive(path: PathLike, kind: str, *, with_arrays: bool = True) -> tuple[Json, dict[str, np.ndarray]]:
    try:
        with zipfile.ZipFile(Path(path).expanduser()) as archive:
            return _read(archive, path, kind, with_arrays)
    except RlcourseError:
        raise
    except OSError as error:
        raise RlcourseError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from error
    except DAMAGE as error:
        raise damaged(path, kind, error) from error


def damaged(path: PathLike, kind: str, cause: object) -> RlcourseError:
    return RlcourseError(
        f"{path} is damaged, or is not a saved rlcourse {kind} ({cause}). Use another copy, or save it again."
    )


def _read(archive: zipfile.ZipFile, path: PathLike, kind: str, with_arrays: bool) -> tuple[Json, dict[str, np.ndarray]]:
    # A zip that was unpacked and packed again may have gained a top folder, and macOS's hidden files.
    members = [m for m in archive.infolist() if not Path(m.filename).name.startswith("._")]
    found = [m for m in members if Path(m.filename).name == "description.json"]
    if len(found) != 1:
        raise damaged(path, kind, "it should hold one description.json")
    if sum(m.file_size for m in members) > MAX_BYTES or found[0].file_size > MAX_DESCRIPTION_BYTES:
        raise RlcourseError(f"{path} unpacks to more than the limits: 4 GiB, and 256 MiB of description.")
    description = json.loads(archive.read(found[0]))
    if description["format"] != f"rlcourse-{kind}":
        raise damaged(path, kind, f"it says it is {description['format']!r}")
    if description["version"] > FORMAT_VERSION:
        raise RlcourseError(
            f"{path} was saved in format {description['version']}, and this rlcourse reads up to "
            f"{FORMAT_VERSION}. Upgrade rlcourse."
        )
    folder = found[0].filename.removesuffix("description.json") + "arrays/"
    return description, {
        m.filename.removeprefix(folder).removesuffix(".npy"): _array(archive.read(m))
        for m in members
        if with_arrays and m.filename.startswith(folder) and m.filename.endswith(".npy")
    }


def _array(data: bytes) -> np.ndarray:
    # NumPy allocates whatever the header claims, so hold the claim against the bytes that are there.
    file = io.BytesIO(data)
    np.lib.format.read_magic(file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    if math.prod(shape) * dtype.itemsize > len(data):
        raise ValueError("an array is shorter than its header says")
    return np.load(io.BytesIO(data), allow_pickle=False)
