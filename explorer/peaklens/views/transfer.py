"""Files to and from the browser, in pieces, so that the server's memory and thread stay free."""

import os
from collections.abc import Callable
from functools import partial
from typing import IO, Any

from panel.custom import JSComponent

from peaklens.access import Access
from peaklens.fragment import STATIC, Fragment, render
from peaklens.jobs import explain
from peaklens.state import State
from peaklens.uploads import PIECE_BYTES, UPLOAD_BYTES, Upload
from peaklens_core.errors import InputError


class DropZone(Fragment):
    """Takes dropped or chosen files, and hands the finished `Upload` to `arrived`."""

    _esm = (STATIC / "drop.js").read_text("utf-8")

    def __init__(
        self,
        state: State,
        place: str,
        arrived: Callable[[Upload], None],
        failed: Callable[[str], None],
    ) -> None:
        super().__init__()
        self._state, self._place, self._arrived, self._failed = state, place, arrived, failed
        self._upload: Upload | None = None
        self._drop = 0
        state.handlers[f"{place}_upload"] = self._take
        state.handlers[f"{place}_stop_upload"] = lambda _: self.stop()
        self.expect("")

    def expect(self, what: str, *, limit: int = UPLOAD_BYTES, several: bool = True) -> None:
        """Say what is to be dropped. With `several`, that may be many files or a folder."""
        self._what, self._limit, self._several = what, limit, several
        self.stop()

    def stop(self) -> None:
        if self._upload:
            self._upload.discard()
        self._upload = None
        self._draw()

    def _draw(self) -> None:
        words = {"what": self._what, "limit": self._limit, "several": self._several}
        self.html = render("drop_zone", place=self._place, upload=self._upload, **words)

    def _handle_msg(self, data: Any) -> None:
        self._state.respond(partial(self._take, data))

    def _take(self, message: dict[str, Any]) -> None:
        try:
            self._advance(message)
        except Exception as error:
            self.stop()
            self._failed(explain(error))

    def _advance(self, message: dict[str, Any]) -> None:
        state = self._state
        if "failed" in message:
            raise InputError(f"The browser could not read the files. {message['failed']}")
        if "files" in message:
            self.stop()
            self._failed("")
            if not self._several and len(message["files"]) > 1:
                raise InputError("Drop one file here.")
            folder = state.access.uploads or Access.of(state.user, state.workspace).uploads
            assert folder
            self._drop, self._upload = (
                message["drop"],
                Upload(folder, message["files"], self._limit),
            )
        elif self._upload and message["drop"] == self._drop:
            self._upload.write(bytes(memoryview(message["piece"])))
        else:  # a piece of a drop that has been stopped
            return
        upload = self._upload
        if upload.wanted:
            start = upload.received
            self._send_msg({"drop": self._drop, "from": start, "to": start + upload.wanted})
        else:
            self._upload = None
            self._arrived(upload)
        self._draw()


class Download(JSComponent):
    """Sends an open file to the browser, and closes it."""

    _esm = "".join((STATIC / name).read_text("utf-8") for name in ("saving.js", "download.js"))

    def __init__(self) -> None:
        super().__init__(margin=0)
        self._file: IO[bytes] | None = None
        self._count = 0

    def send(self, file: IO[bytes], name: str) -> None:
        if self._file:
            self._file.close()
        self._file, self._name, self._size = file, name, file.seek(0, os.SEEK_END)
        self._count += 1
        file.seek(0)
        self._handle_msg({"file": self._count})

    def _handle_msg(self, data: Any) -> None:
        file = self._file
        if file is None or data["file"] != self._count:
            return
        message = {"file": self._count, "first": not file.tell(), "piece": file.read(PIECE_BYTES)}
        if file.tell() == self._size:
            file.close()
            self._file, message["name"] = None, self._name
        self._send_msg(message)
