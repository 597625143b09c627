package weft

/*
#include <weft/weft.h>

void weftGoRelease(void* data);

static void inspect(void** pointer) { (void)pointer; }
*/
import "C"

import "unsafe"

// WrapOptions are the options of [Wrap].
type WrapOptions struct {
	ReadOnly bool
	Strides  []int // in elements, one for each axis; default: dense and row-major

	// Release is called once the library is done with the memory, which may be later than the
	// tensor's Close, and not if Wrap fails. It runs on a goroutine of its own while the library
	// waits, so it must not use the context or what was made from it.
	Release func()
}

// Wrap returns a tensor over memory, which is read afresh at each use. The memory must stay valid
// until Release is called, and must not be Go's: it may come from syscall.Mmap, a camera or C.
// Memory on Go's heap is refused, unless cgo's checks are switched off.
func Wrap[T Element](x *Context, memory []T, shape []int64, options *WrapOptions) (*Tensor, error) {
	return wrap(x, DTypeOf[T](), bytesOf(memory), shape, orZero(options))
}

func wrap(x *Context, dtype DType, bytes []byte, shape []int64, given WrapOptions) (*Tensor, error) {
	return fetch("tensor_wrap", func(c *call) *Tensor {
		context := c.context(x)
		data := unsafe.Pointer(first(bytes))
		if isGoMemory(data) {
			c.invalid("the memory is Go's, which C may not keep; copy it with NewTensor")
		}
		var o C.weft_wrap_options
		C.weft_wrap_options_init(&o, C.sizeof_weft_wrap_options)
		o.read_only = flag(given.ReadOnly)
		o.byte_strides = c.byteStrides(given.Strides, len(shape), dtype)
		if given.Release != nil {
			o.release, o.release_data = (*[0]byte)(C.weftGoRelease), newCallback(given.Release)
		}
		var tensor *C.weft_tensor
		failure := C.weft_tensor_wrap(context, C.weft_dtype(dtype), int64s(shape), count(shape), data,
			count(bytes), &o, &tensor)
		if failure != nil {
			weftGoForget(o.release_data)
		}
		c.check(failure)
		return ownTensor(tensor)
	})
}

func (c *call) byteStrides(strides []int, rank int, dtype DType) *C.int64_t {
	if len(strides) > 0 {
		c.requireLength("Strides", len(strides), rank)
	}
	size := int64(dtype.Size())
	converted := cArray[int64](c, len(strides))
	for axis, stride := range strides {
		converted[axis] = int64(stride) * size
		if converted[axis]/size != int64(stride) {
			c.invalid("Strides %v are out of range", strides)
		}
	}
	return int64s(converted)
}

// isGoMemory asks cgo, which panics at an argument that points to an unpinned Go pointer.
func isGoMemory(pointer unsafe.Pointer) (isGo bool) {
	defer func() { isGo = recover() != nil }()
	C.inspect(&pointer)
	return false
}
