package weft

// #include <weft/weft.h>
import "C"

import (
	"strconv"
	"unsafe"
)

// DType is the type of a tensor's elements.
type DType int32

// The types.
const (
	F32  DType = C.WEFT_F32
	F64  DType = C.WEFT_F64
	F16  DType = C.WEFT_F16
	BF16 DType = C.WEFT_BF16
	I8   DType = C.WEFT_I8
	U8   DType = C.WEFT_U8
	I16  DType = C.WEFT_I16
	U16  DType = C.WEFT_U16
	I32  DType = C.WEFT_I32
	U32  DType = C.WEFT_U32
	I64  DType = C.WEFT_I64
	U64  DType = C.WEFT_U64
	Bool DType = C.WEFT_BOOL
)

// Size returns the bytes of one element, or 0 for an unknown type.
func (d DType) Size() int { return int(C.weft_dtype_size(C.weft_dtype(d))) }

// String returns a name such as "f32".
func (d DType) String() string {
	if name := C.weft_dtype_name(C.weft_dtype(d)); name != nil {
		return C.GoString(name)
	}
	return "DType(" + strconv.Itoa(int(d)) + ")"
}

// Float16 holds the bits of an IEEE 754 half-precision number. [Scope.Cast] converts tensors.
type Float16 uint16

// BFloat16 holds the upper 16 bits of a float32.
type BFloat16 uint16

// Element is the Go type of each [DType]. Later releases may add to it.
type Element interface {
	float32 | float64 | Float16 | BFloat16 | bool |
		int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64
}

// DTypeOf returns the dtype whose elements are of type T.
func DTypeOf[T Element]() DType {
	switch any((*T)(nil)).(type) {
	case *float32:
		return F32
	case *float64:
		return F64
	case *Float16:
		return F16
	case *BFloat16:
		return BF16
	case *int8:
		return I8
	case *uint8:
		return U8
	case *int16:
		return I16
	case *uint16:
		return U16
	case *int32:
		return I32
	case *uint32:
		return U32
	case *int64:
		return I64
	case *uint64:
		return U64
	default:
		return Bool
	}
}

// bytesOf returns the memory of values, to be passed as unsafe.Pointer(&bytes[:1][0]). Written so,
// in the call itself, cgo checks only the slice, and not the whole struct that it may be part of.
// The address is never NULL, which the library would take for a request for zeros.
func bytesOf[T Element](values []T) []byte {
	if len(values) == 0 {
		return make([]byte, 0, 1)
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), len(values)*int(unsafe.Sizeof(values[0])))
}

// validBytes is bytesOf for raw data. Both Go and the kernels need each bool to be 0 or 1.
func validBytes(dtype DType, data []byte) []byte {
	if dtype != Bool {
		return bytesOf(data)
	}
	values := make([]bool, len(data))
	for i, value := range data {
		values[i] = value != 0
	}
	return bytesOf(values)
}
