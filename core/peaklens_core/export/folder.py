"""An export's folder, which appears whole or not at all."""

import glob
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from peaklens_core.errors import InputError
from peaklens_core.export.manifest import MANIFEST, file_hash, read_manifest, write_manifest
from peaklens_core.io.files import FilePath

UNFINISHED = ".unfinished-"


class ExportExists(InputError):
    """The export's folder is already in use."""


class Export(NamedTuple):
    """A finished export."""

    folder: Path
    files: tuple[Path, ...]  # the manifest included
    manifest: dict[str, Any]


def file_stem(name: str) -> str:
    """A plate's name as one file name that every system accepts."""
    return re.sub(r'[\x00-\x1f<>:"/\\|?*]|^\.|[. ]$', "_", name) or "_"


def folder_for(name: str, out: FilePath) -> Path:
    return Path(out).expanduser() / file_stem(name)


def earlier_manifest(folder: Path) -> dict[str, Any] | None:
    """The manifest of the export in `folder`, or None if it holds no export."""
    try:
        return read_manifest(folder / MANIFEST)
    except InputError:
        return None


def is_intact(folder: Path, manifest: dict[str, Any]) -> bool:
    """Whether every file of an export is still as it was written."""
    return all(
        (folder / name).is_file() and file_hash(folder / name) == sha256
        for name, sha256 in manifest["files"].items()
    )


def check_free(folder: Path, replace: bool) -> None:
    """Raise `ExportExists` unless an export may go to `folder`."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if earlier_manifest(folder) is None:
        raise ExportExists(f"{folder} exists and is not an export. Choose another folder.")
    if not replace:
        raise ExportExists(
            f"{folder} holds an earlier export. Choose another folder, or ask to replace it "
            "(--replace)."
        )


def write_export(
    folder: Path, manifest: dict[str, Any], write: Callable[[Path], None], *, replace: bool
) -> Export:
    """Let `write` fill a hidden folder, add the manifest, and rename it to `folder`."""
    check_free(folder, replace)
    with _unfinished(folder) as draft:
        write(draft)
        manifest = manifest | {"files": {f.name: file_hash(f) for f in sorted(draft.iterdir())}}
        write_manifest(draft / MANIFEST, manifest)
        for file in draft.iterdir():
            _flush(file)
        check_free(folder, replace)  # another writer may have finished meanwhile
        if earlier := earlier_manifest(folder) if replace else None:
            _replace(folder, draft, {*earlier["files"], MANIFEST})
        else:
            with suppress(FileNotFoundError):
                folder.rmdir()
            draft.rename(folder)
    _clear_leftovers(folder)
    return Export(folder, tuple(folder / name for name in [*manifest["files"], MANIFEST]), manifest)


def write_whole(path: Path, text: str, encoding: str = "utf-8") -> None:
    """Write one text file so that it is never seen in part."""
    with _unfinished(path) as draft:
        (draft / path.name).write_text(text, encoding, newline="\n")
        _flush(draft / path.name)
        (draft / path.name).replace(path)


def _draft_name(target: Path) -> Path:
    return target.with_name(f".{target.name}{UNFINISHED}{uuid.uuid4().hex[:8]}")


@contextmanager
def _unfinished(target: Path) -> Iterator[Path]:
    draft = _draft_name(target)
    draft.mkdir(parents=True)
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _clear_leftovers(folder: Path) -> None:
    """Remove the drafts of writers that were killed."""
    for leftover in list(folder.parent.glob(f".{glob.escape(folder.name)}{UNFINISHED}*")):
        # Renaming first makes a writer that is still alive fail, not publish a part.
        with suppress(OSError):
            shutil.rmtree(leftover.rename(_draft_name(folder)))


def _replace(folder: Path, draft: Path, exported: set[str]) -> None:
    """Exchange the folders. Files that the user added to the earlier export stay."""
    added = [path.name for path in folder.iterdir() if path.name not in exported]
    for name in added:
        if (draft / name).exists():
            raise ExportExists(f"{folder / name} is not part of the earlier export. Move it away.")
    earlier = folder.rename(folder.with_name(f"{folder.name}.replaced-{uuid.uuid4().hex[:8]}"))
    try:
        draft.rename(folder)
    except OSError:
        earlier.rename(folder)
        raise
    for name in added:
        shutil.move(earlier / name, folder / name)
    if not earlier.is_symlink():
        shutil.rmtree(earlier)


def _flush(file: Path) -> None:
    with file.open("rb+") as stream:
        os.fsync(stream.fileno())
