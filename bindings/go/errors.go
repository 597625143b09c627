package weft

// #include <weft/weft.h>
import "C"

import (
	"errors"
	"strconv"
)

// Code is the kind of a failure. Codes are errors themselves, to be matched with [errors.Is].
type Code int32

// The codes. A later library may give others.
const (
	ErrInvalidArgument Code = C.WEFT_ERROR_INVALID_ARGUMENT
	ErrOutOfMemory     Code = C.WEFT_ERROR_OUT_OF_MEMORY
	ErrIO              Code = C.WEFT_ERROR_IO            // a file cannot be used, or has changed
	ErrInvalidModel    Code = C.WEFT_ERROR_INVALID_MODEL // damaged, or not what the format allows
	ErrUnsupported     Code = C.WEFT_ERROR_UNSUPPORTED   // valid, but beyond this build
	ErrLimit           Code = C.WEFT_ERROR_LIMIT         // past a documented limit
	ErrDevice          Code = C.WEFT_ERROR_DEVICE
	ErrCancelled       Code = C.WEFT_ERROR_CANCELLED // also matches the context.Context's error
	ErrInternal        Code = C.WEFT_ERROR_INTERNAL
)

// ErrClosed matches the use of an object after its Close, whose code is [ErrInvalidArgument].
var ErrClosed = errors.New("weft: use of a closed object")

var codeNames = map[Code]string{
	ErrInvalidArgument: "invalid argument",
	ErrOutOfMemory:     "out of memory",
	ErrIO:              "input or output failed",
	ErrInvalidModel:    "invalid model",
	ErrUnsupported:     "unsupported",
	ErrLimit:           "limit exceeded",
	ErrDevice:          "device failed",
	ErrCancelled:       "cancelled",
	ErrInternal:        "internal error",
}

// Error names the code.
func (c Code) Error() string {
	if name, known := codeNames[c]; known {
		return "weft: " + name
	}
	return "weft: error " + strconv.Itoa(int(c))
}

// Error is the type of every error that this package makes.
type Error struct {
	Code    Code
	Message string // names the op, the argument and its values
	cause   error
}

// Error returns the message.
func (e *Error) Error() string { return "weft: " + e.Message }

// Is reports whether target is the error's code.
func (e *Error) Is(target error) bool { return target == e.Code }

// As lets [errors.As] fill in a [Code].
func (e *Error) As(target any) bool {
	code, isCode := target.(*Code)
	if isCode {
		*code = e.Code
	}
	return isCode
}

// Unwrap returns [ErrClosed], the error of a context.Context, or nil.
func (e *Error) Unwrap() error { return e.cause }

// takeError converts and releases an error of the library, which may be nil.
func takeError(failure *C.weft_error) *Error {
	if failure == nil {
		return nil
	}
	defer C.weft_error_release(failure)
	return &Error{
		Code:    Code(C.weft_error_code(failure)),
		Message: C.GoString(C.weft_error_message(failure)),
	}
}
