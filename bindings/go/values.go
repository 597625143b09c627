package weft

// #include <weft/weft.h>
import "C"

import (
	"fmt"
	"unsafe"
)

// typedTensor also checks the dtype, for C functions that know only of bytes.
func (c *call) typedTensor(t *Tensor, wanted DType) *C.weft_tensor {
	tensor := c.tensor("the tensor", t)
	if dtype := DType(C.weft_tensor_dtype(tensor)); dtype != wanted {
		c.invalid("the values are %v, but the tensor is %v%v", wanted, dtype, shapeOf(tensor))
	}
	return tensor
}

func (c *call) read(tensor *C.weft_tensor, bytes []byte) {
	c.check(C.weft_tensor_read(tensor, unsafe.Pointer(&bytes[:1][0]), count(bytes)))
}

func (c *call) write(tensor *C.weft_tensor, bytes []byte) {
	c.check(C.weft_tensor_write(tensor, unsafe.Pointer(&bytes[:1][0]), count(bytes)))
}

// Values returns a copy of the tensor's values. T must match its dtype.
func Values[T Element](t *Tensor) ([]T, error) {
	return fetch("tensor_read", func(c *call) []T {
		tensor := c.typedTensor(t, DTypeOf[T]())
		// A symbolic tensor may have a shape that no memory could hold.
		if C.weft_tensor_is_symbolic(tensor) != 0 {
			c.invalid("the tensor is symbolic, and has no values")
		}
		length := int64(C.weft_tensor_element_count(tensor))
		if length > maxSliceBytes/int64(DTypeOf[T]().Size()) {
			message := fmt.Sprintf("%s: shape %v is too large for a slice", c.op, shapeOf(tensor))
			c.fail(&Error{Code: ErrLimit, Message: message})
		}
		values := make([]T, length)
		c.read(tensor, bytesOf(values))
		return values
	})
}

// maxSliceBytes is where make would panic: at 2 GiB with 32-bit pointers, and 128 TiB with 64.
const maxSliceBytes int64 = 1<<(15+4*unsafe.Sizeof(uintptr(0))) - 1

// Read copies the tensor into values, which must have its dtype and its element count.
func Read[T Element](t *Tensor, values []T) error {
	return do("tensor_read", func(c *call) { c.read(c.typedTensor(t, DTypeOf[T]()), bytesOf(values)) })
}

// Write copies values into a writable tensor, which must have their dtype and their count.
func Write[T Element](t *Tensor, values []T) error {
	return do("tensor_write", func(c *call) { c.write(c.typedTensor(t, DTypeOf[T]()), bytesOf(values)) })
}

// ReadBytes is [Read] for any dtype, in the machine's byte order.
func (t *Tensor) ReadBytes(data []byte) error {
	return do("tensor_read", func(c *call) { c.read(c.tensor("the tensor", t), bytesOf(data)) })
}

// WriteBytes is [Write] for any dtype, with data as for [NewTensorFromBytes].
func (t *Tensor) WriteBytes(data []byte) error {
	return do("tensor_write", func(c *call) {
		tensor := c.tensor("the tensor", t)
		c.write(tensor, validBytes(DType(C.weft_tensor_dtype(tensor)), data))
	})
}

// At returns one element.
func At[T Element](t *Tensor, index ...int64) (T, error) {
	return fetch("tensor_get", func(c *call) T {
		value := make([]T, 1)
		bytes := bytesOf(value)
		c.check(C.weft_tensor_get(c.tensor("the tensor", t), int64s(index), count(index),
			C.weft_dtype(DTypeOf[T]()), unsafe.Pointer(&bytes[0])))
		return value[0]
	})
}

// SetAt changes one element of a writable tensor.
func SetAt[T Element](t *Tensor, value T, index ...int64) error {
	return do("tensor_set", func(c *call) {
		bytes := bytesOf([]T{value})
		c.check(C.weft_tensor_set(c.tensor("the tensor", t), int64s(index), count(index),
			C.weft_dtype(DTypeOf[T]()), unsafe.Pointer(&bytes[0])))
	})
}

// View calls use with the tensor's own memory: on the CPU nothing is copied. The element at an index
// is values[index[0]*strides[0] + index[1]*strides[1] + ...]. The function must neither change
// values nor keep it, for the memory may be freed once it returns.
func View[T Element](t *Tensor, use func(values []T, strides []int)) error {
	return withMapping(t, C.WEFT_ACCESS_READ, use)
}

// Edit is [View] for a function that changes the values of a writable tensor.
func Edit[T Element](t *Tensor, use func(values []T, strides []int)) error {
	return withMapping(t, C.WEFT_ACCESS_READ_WRITE, use)
}

func withMapping[T Element](t *Tensor, access C.weft_access, use func([]T, []int)) (err error) {
	var unmapFailure *Error
	err = do("tensor_map", func(c *call) {
		if use == nil {
			c.invalid("the function is nil")
		}
		tensor := c.typedTensor(t, DTypeOf[T]())
		shape := shapeOf(tensor)
		byteStrides := make([]int64, len(shape))
		var data unsafe.Pointer
		c.check(C.weft_tensor_map(tensor, access, &data, int64s(byteStrides)))
		// Failing the call here would swallow a panic of use.
		defer func() { unmapFailure = takeError(C.weft_tensor_unmap(tensor, data)) }()
		strides, length := reach(shape, byteStrides, DTypeOf[T]().Size())
		use(unsafe.Slice((*T)(data), length), strides)
	})
	if unmapFailure != nil {
		return unmapFailure
	}
	return err
}

// reach returns the strides in elements, and how many elements lie from the first to the last.
func reach(shape, byteStrides []int64, elementSize int) (strides []int, length int) {
	strides = make([]int, len(shape))
	last, isEmpty := 0, false
	for axis, extent := range shape {
		strides[axis] = int(byteStrides[axis]) / elementSize
		last += int(extent-1) * strides[axis]
		isEmpty = isEmpty || extent == 0
	}
	if isEmpty {
		return strides, 0
	}
	return strides, last + 1
}
