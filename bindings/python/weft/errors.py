"""The exceptions that carry weft's messages."""


class Error(Exception):
    """The base of them all."""


class InvalidArgumentError(Error, ValueError):
    pass


class OutOfMemoryError(Error, MemoryError):
    pass


class FileError(Error, OSError):
    """A file cannot be opened, read or written, or has changed."""


class InvalidModelError(Error, ValueError):
    pass


class UnsupportedError(Error, NotImplementedError):
    pass


class LimitError(Error):
    pass


class DeviceError(Error):
    pass


class CancelledError(Error):
    pass


_BY_STATUS: dict[int, type[Error]] = {
    1: InvalidArgumentError,
    2: OutOfMemoryError,
    3: FileError,
    4: InvalidModelError,
    5: UnsupportedError,
    6: LimitError,
    7: DeviceError,
    8: CancelledError,
}
_INTERNAL = 9


def from_status(status: int, message: bytes) -> Error:
    return _BY_STATUS.get(status, Error)(message.decode(errors="backslashreplace"))


def to_status(error: BaseException) -> tuple[int, bytes]:
    """For what an op of one's own has raised."""
    status = next((n for n, kind in _BY_STATUS.items() if isinstance(error, kind)), _INTERNAL)
    text = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
    return status, text.replace("\0", " ").encode(errors="backslashreplace")
