"""The exceptions that programs catch, under ONNX Runtime's names for them."""

from ... import errors

Fail = RuntimeException = errors.Error
InvalidArgument = errors.InvalidArgumentError
InvalidGraph = InvalidProtobuf = errors.InvalidModelError
NoSuchFile = errors.FileError
NotImplemented = errors.UnsupportedError
EPFail = errors.DeviceError
