package weft

/*
#include <stdlib.h>
#include <weft/weft.h>
*/
import "C"

import (
	"fmt"
	"math"
	"strings"
	"unsafe"
)

// A call converts the arguments of C functions, and holds their pins and C memory until it ends.
// Its methods leave at the first failure with a panic that run recovers, so a C function whose
// argument is bad is never reached. No such panic crosses C frames or leaves the package.
type call struct {
	op        string
	failure   *Error
	pinned    []*handle
	allocated []unsafe.Pointer
}

// run may be called again on one call, and then allocates nothing of its own.
func (c *call) run(op string, body func(*call)) (err error) {
	c.op, c.failure = op, nil
	defer func() {
		if c.failure != nil {
			recover()
			err = c.failure
		}
		c.end()
	}()
	body(c)
	return nil
}

func (c *call) end() {
	for i, h := range c.pinned {
		h.unpin()
		c.pinned[i] = nil
	}
	for _, memory := range c.allocated {
		C.free(memory)
	}
	c.pinned, c.allocated = c.pinned[:0], c.allocated[:0]
	checkSignals()
}

func do(op string, body func(*call)) error { return new(call).run(op, body) }

// fetch is do for a body with a result, which is zero after a failure.
func fetch[T any](op string, body func(*call) T) (result T, err error) {
	err = do(op, func(c *call) { result = body(c) })
	return result, err
}

// peek is fetch for a body that fails only on a nil or closed object.
func peek[T any](body func(*call) T) T {
	result, _ := fetch("", body)
	return result
}

func (c *call) fail(failure *Error) {
	c.failure = failure
	panic(failure)
}

func (c *call) invalid(format string, values ...any) {
	c.fail(&Error{Code: ErrInvalidArgument, Message: c.op + ": " + fmt.Sprintf(format, values...)})
}

func (c *call) check(failure *C.weft_error) {
	if failure != nil {
		c.fail(takeError(failure))
	}
}

func (c *call) pin(argument string, h *handle) unsafe.Pointer {
	if h == nil {
		c.invalid("%s is nil", argument)
	}
	if !h.pin() {
		message := c.op + ": " + argument + " is closed"
		c.fail(&Error{Code: ErrInvalidArgument, Message: message, cause: ErrClosed})
	}
	c.pinned = append(c.pinned, h)
	return h.pointer
}

// cArray is zeroed C memory, for what an options struct points to: cgo forbids Go memory there.
func cArray[T any](c *call, count int) []T {
	var item T
	memory := C.calloc(C.size_t(count)+1, C.size_t(unsafe.Sizeof(item)))
	if memory == nil {
		c.fail(&Error{Code: ErrOutOfMemory, Message: c.op + ": out of memory"})
	}
	c.allocated = append(c.allocated, memory)
	return unsafe.Slice((*T)(memory), count+1)[:count]
}

func (c *call) text(argument, value string) *C.char {
	if strings.IndexByte(value, 0) >= 0 {
		c.invalid("%s %q holds a NUL byte", argument, value)
	}
	terminated := cArray[byte](c, len(value)+1)
	copy(terminated, value)
	return (*C.char)(unsafe.Pointer(&terminated[0]))
}

// optionalText gives NULL for "".
func (c *call) optionalText(argument, value string) *C.char {
	if value == "" {
		return nil
	}
	return c.text(argument, value)
}

// optionalTexts gives NULL for an empty list, and for each "" in it.
func (c *call) optionalTexts(argument string, values []string) **C.char {
	texts := cArray[*C.char](c, len(values))
	for i, value := range values {
		texts[i] = c.optionalText(argument, value)
	}
	return first(texts)
}

func (c *call) int32(argument string, value int) C.int32_t {
	if value < math.MinInt32 || value > math.MaxInt32 {
		c.invalid("%s is %d, which is out of range", argument, value)
	}
	return C.int32_t(value)
}

func (c *call) int32s(argument string, values []int) *C.int32_t {
	converted := make([]C.int32_t, len(values))
	for i, value := range values {
		converted[i] = c.int32(argument, value)
	}
	return first(converted)
}

func (c *call) index(argument string, value int) C.size_t {
	if value < 0 {
		c.invalid("%s is %d, which is negative", argument, value)
	}
	return C.size_t(value)
}

// requireLength guards an array whose length the C function takes from elsewhere.
func (c *call) requireLength(argument string, length, wanted int) {
	if length != wanted {
		c.invalid("%s has %d entries, but needs %d", argument, length, wanted)
	}
}

// first gives NULL for an empty slice.
func first[T any](items []T) *T {
	if len(items) == 0 {
		return nil
	}
	return &items[0]
}

func count[T any](items []T) C.size_t { return C.size_t(len(items)) }

func int64s(values []int64) *C.int64_t { return (*C.int64_t)(first(values)) }

// flatten gives the pairs' values in a row.
func flatten(pairs [][2]int64) []int64 {
	return unsafe.Slice((*int64)(unsafe.Pointer(first(pairs))), 2*len(pairs))
}

// copyInt64s copies an array of the library.
func copyInt64s(values *C.int64_t, length int) []int64 {
	return append([]int64{}, unsafe.Slice((*int64)(values), length)...)
}

func flag(value bool) C.int32_t {
	if value {
		return 1
	}
	return 0
}

// takeString converts and releases a string of the library.
func takeString(text *C.weft_string) string {
	defer C.weft_string_release(text)
	return C.GoString(C.weft_string_data(text))
}

// orZero lets nil options read as zero fields.
func orZero[T any](options *T) T {
	if options == nil {
		var zero T
		return zero
	}
	return *options
}

func setIfGiven[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}
