"""The bytes of an input: unpacked, readable more than once, and decoded to UTF-8 on demand."""

import codecs
import importlib
import io
import os
import re
import stat
import sys
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from functools import cached_property, partial
from itertools import islice
from typing import IO, NamedTuple

from robust_svm_cli.errors import InputError
from robust_svm_cli.io import limits

# Large enough that the work per block outweighs Python's, small enough to keep prediction lean.
BLOCK_BYTES = 4 * 2**20
SAMPLE_BYTES = 2**16
_SEARCH_BYTES = 2**13
_LINE_END = re.compile(rb"\r\n?|\n")
_MARKS = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh\d(1AY&SY|\x17rE8P)", "lzma": rb"\xfd7zXZ\x00"}
# Among all encodings, a few accents in a sea of digits are too little for a right guess.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp932")
# Below this the answer is a blind guess, as for labels of one or two Japanese letters.
_LEAST_CONFIDENCE = 0.001


class Splice(NamedTuple):
    """New text in place of the characters from `start` up to `end`."""

    start: int
    end: int
    text: str


class Source:
    """A file, or standard input for `-`. Temporary copies have no name, and go when it is closed."""

    def __init__(self, path: str, encoding: str | None = None) -> None:
        self.name = "standard input" if path == "-" else path
        self._given_encoding = encoding
        self._files = ExitStack()
        self.close = weakref.finalize(self, self._files.close)
        self.is_folder = path != "-" and os.path.isdir(path)
        self.file = io.BytesIO() if self.is_folder else self._open(path)
        self.compression = next((name for name, mark in _MARKS.items() if re.match(mark, self.head())), "")
        if self.compression:
            self.file = self._unpack()

    @property
    def plain_path(self) -> str | None:
        """A name under which a library can read these same bytes for itself, if they need no copy."""
        return self.name if isinstance(self.file, io.BufferedReader) else None

    def head(self, size: int = 16) -> bytes:
        self.file.seek(0)
        return self.file.read(size)

    def start(self) -> bytes:
        """Enough lines of the text to judge its layout."""
        return next(self.blocks(SAMPLE_BYTES), b"")

    def end(self, size: int) -> bytes:
        """The whole lines within the last `size` bytes."""
        start = self._line_end_after(self.text_bytes - size) if self.text_bytes > size else 0
        return b"".join(self.blocks(size, start))

    def lines(self) -> Iterator[bytes]:
        return (line for block in self.blocks(SAMPLE_BYTES) for line in block.splitlines(keepends=True))

    @cached_property
    def encoding(self) -> str:
        return codecs.lookup(self._given_encoding or self._detect_encoding() or "utf-8").name

    @cached_property
    def text_bytes(self) -> int:
        return self._utf8.seek(0, os.SEEK_END)

    def blocks(self, size: int | None = None, skip_bytes: int = 0) -> Iterator[bytes]:
        """The text as UTF-8 without byte-order marks, in blocks of whole lines."""
        file, step, position = self._utf8, size or BLOCK_BYTES, skip_bytes
        while position < self.text_bytes:
            end = self._line_end_after(position + step)
            file.seek(position)
            yield file.read(end - position)
            position = end

    def copy_edited(
        self,
        dropped: set[int],
        changed: Mapping[int, tuple[int, Callable[[str], list[Splice]]]],
        output: IO[bytes],
    ) -> None:
        """Copy the original bytes without some lines (from 1).

        `changed` maps the first line of a row to its last, and to a function that edits the row's text.
        """
        # Latin-1 maps bytes one to one, and finds the line ends of every encoding with one-byte line ends.
        codec, head = self.encoding, self.head()
        if codec in ("utf-16", "utf-32"):
            codec += "-le" if head.startswith(codecs.BOM_UTF16_LE) else "-be"
        elif not codec.startswith(("utf-16", "utf-32")):
            codec = "latin-1"
        mark = codecs.BOM_UTF8 if codec == "latin-1" else "\ufeff".encode(codec)
        mark = mark if head.startswith(mark) else b""
        self.file.seek(len(mark))
        lines = io.TextIOWrapper(self.file, codec, newline="")
        try:
            with self.packed(output) as packed:
                packed.write(mark)
                numbered = enumerate(lines, 1)
                for number, line in numbered:
                    if number in changed:
                        last, edit = changed[number]
                        line += "".join(more for _, more in islice(numbered, last - number))
                        packed.write(self._spliced(line.encode(codec), edit, codec))
                    elif number not in dropped:
                        packed.write(line.encode(codec))
        finally:
            lines.detach()

    def packed(self, output: IO[bytes]) -> AbstractContextManager[IO[bytes]]:
        """`output`, compressed as the input was."""
        if not self.compression:
            return nullcontext(output)
        module = importlib.import_module(self.compression)
        # Left to itself, gzip would record the time and the name of the temporary file.
        is_gzip = self.compression == "gzip"
        return module.GzipFile("", "wb", fileobj=output, mtime=0) if is_gzip else module.open(output, "wb")

    @contextmanager
    def refusing(self, kind: str, *failures: type[Exception]) -> Iterator[None]:
        """Explain the failure of a library that reads this file as `kind`."""
        failures += (OSError, EOFError, ValueError)
        try:
            yield
        except InputError:
            raise
        except failures as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"{self.name} is not a readable {kind} file ({cause}); save it again") from error

    def _spliced(self, row: bytes, edit: Callable[[str], list[Splice]], codec: str) -> bytes:
        """The splices come from the right, so each leaves the bytes before it as they were."""
        if codec == "latin-1":
            codec = "utf-8" if self.encoding in ("ascii", "utf-8-sig") else self.encoding
        text = row.decode(codec)
        for start, end, new in edit(text):
            before, after = len(text[:start].encode(codec)), len(text[:end].encode(codec))
            try:
                row = row[:before] + new.encode(codec) + row[after:]
            except UnicodeEncodeError:
                raise InputError(
                    f"{self.name} is {codec} text, which cannot hold {new!r}; save it as UTF-8"
                ) from None
        return row

    def _line_end_after(self, start: int) -> int:
        for position in range(start, start + limits.MAX_LINE_BYTES, _SEARCH_BYTES):
            self._utf8.seek(position)
            # One byte more, to see whether a final CR is half of a CRLF.
            window = self._utf8.read(_SEARCH_BYTES + 1)
            if not window:
                return self.text_bytes
            found = _LINE_END.search(window)
            if found and found.start() < _SEARCH_BYTES:
                return position + found.end()
        raise InputError(
            f"{self.name} has a line over the limit of {limits.MAX_LINE_BYTES >> 20} MiB; "
            "put each row on a line of its own"
        )

    def _open(self, path: str) -> IO[bytes]:
        if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
            raise InputError("nothing is piped to standard input; give a file name in place of -")
        file = sys.stdin.buffer if path == "-" else self._files.enter_context(open(path, "rb"))  # noqa: SIM115
        if path != "-" and stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            return file
        return self._spool(self._within_limits(file))

    def _unpack(self) -> IO[bytes]:
        module = importlib.import_module(self.compression)
        self.file.seek(0)
        failure = getattr(module, "LZMAError", zlib.error)
        with self.refusing("compressed", failure), module.open(self.file) as unpacked:
            return self._spool(self._within_limits(unpacked, self.file))

    def _spool(self, pieces: Iterable[bytes]) -> IO[bytes]:
        import tempfile

        spool = self._files.enter_context(closing(tempfile.SpooledTemporaryFile(BLOCK_BYTES)))  # noqa: SIM115
        for piece in pieces:
            spool.write(piece)
        return spool

    def _within_limits(self, file: IO[bytes], packed: IO[bytes] | None = None) -> Iterator[bytes]:
        """Judged as the bytes come, so that a compression bomb is stopped at its start."""
        total = 0
        for piece in _pieces(file):
            total += len(piece)
            limits.check_unpacked(self.name, total, total if packed is None else packed.tell())
            yield piece

    def _detect_encoding(self) -> str | None:
        # Plain ASCII says nothing about the encoding, and loading chardet's models takes a tenth of a second.
        self.file.seek(0)
        for piece in _pieces(self.file):
            if not piece.isascii() or b"\0" in piece:
                import chardet

                piece += self.file.readline(BLOCK_BYTES) if b"\0" not in piece else b""  # not to cut a letter
                found = chardet.detect(
                    piece, max_bytes=len(piece), include_encodings=_ENCODINGS, no_match_encoding=None
                )
                return found["encoding"] if found["confidence"] >= _LEAST_CONFIDENCE else None
        return "ascii"

    @cached_property
    def _utf8(self) -> IO[bytes]:
        if self.encoding == "ascii" and not self._given_encoding:
            return self.file
        self.file.seek(0)
        return self._spool(self._recoded())

    def _recoded(self) -> Iterator[bytes]:
        line = 1
        try:
            for text in codecs.iterdecode(_pieces(self.file), self.encoding):
                line += text.count("\n")
                # Each of several joined files may bring its own byte-order mark.
                yield text.replace("\ufeff", "").encode()
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].count(b"\n")
            raise InputError(
                f"{self.name}, line {line}: this is not {self.encoding} text; "
                "if it is a table, name its encoding with --encoding, such as cp1252 or cp932 (Shift JIS)"
            ) from error


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, 2**18), b"")
