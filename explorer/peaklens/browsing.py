"""What a visitor can choose from: folders, the plates under a path, and recent plates."""

import os
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from peaklens.access import Access
from peaklens.registry import Location
from peaklens_core.errors import InputError
from peaklens_core.io import reader
from peaklens_core.io.entries import Damage, is_system_file
from peaklens_core.io.files import extension
from peaklens_core.io.survey import Survey
from peaklens_core.parallel import Progress, silent
from peaklens_core.workspace import RecentPlate, Workspace

TARS_REMEMBERED = 16

_tar_plates: OrderedDict[tuple[Path, str], list[Location]] = OrderedDict()


class Item(NamedTuple):
    name: str
    size: int | None  # bytes, or None for a folder


class Listing(NamedTuple):
    folder: Path
    items: list[Item]  # folders first, each kind by name
    wells: int  # how many of the folder's files are LXB wells


def list_folder(access: Access, text: str | Path, shows: Callable[[str], bool]) -> Listing:
    """A folder's subfolders, and its files whose names pass `shows`, as far as they are in reach."""
    folder, items, wells = access.resolve(text), [], 0
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                is_hidden = is_system_file(entry.name) or not entry.name.isprintable()
                if is_hidden or (entry.is_symlink() and not access.allows(Path(entry.path))):
                    continue
                wells += extension(entry.name) == ".lxb"
                with suppress(OSError):  # a broken link
                    if entry.is_dir():
                        items.append(Item(entry.name, None))
                    elif shows(entry.name):
                        items.append(Item(entry.name, entry.stat().st_size))
    except OSError as error:
        raise InputError(f"{folder} cannot be listed ({error.strerror}).") from error
    items.sort(key=lambda item: (item.size is not None, item.name.casefold()))
    return Listing(folder, items, wells)


def recent_plates(workspace: Workspace, access: Access) -> list[RecentPlate]:
    """The plates that were opened before and are within reach, latest first."""
    return [plate for plate in workspace.recent(limit=None) if access.allows(plate.path)]


def list_plates(
    path: Path, progress: Progress = silent, found: Callable[[list[Location]], None] | None = None
) -> list[Location]:
    """The plates under `path`, by name. `found` hears of them as a long archive goes by."""
    survey = Survey(path)

    def places() -> list[Location]:
        return [Location(path, survey.plates[key].name) for key in sorted(survey.plates)]

    for member in survey.members(progress):
        count = len(survey.plates)
        if not isinstance(member, Damage):
            survey.take(member)
        if found and len(survey.plates) > count:
            found(places())
    if survey.archives:
        _tar_plates[path, reader.fingerprint(path)] = places()
        while len(_tar_plates) > TARS_REMEMBERED:
            _tar_plates.popitem(last=False)
    return places()


def known_plates(path: Path) -> list[Location]:
    """`list_plates` where that is quick. A tar's plates are known only once it has been listed."""
    if reader.is_streamed(path):
        return _tar_plates.get((path, reader.fingerprint(path)), [])
    return list_plates(path)
