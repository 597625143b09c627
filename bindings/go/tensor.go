package weft

// #include <weft/weft.h>
import "C"

import (
	"fmt"
	"unsafe"
)

// MaxRank is the most axes that a tensor can have.
const MaxRank = C.WEFT_MAX_RANK

// Tensor is a dtype, a shape and values on a device; or, when it is symbolic, no values. Slices of
// values are always in logical row-major order, whatever the layout in memory.
type Tensor struct{ h *handle }

// Tensors is a list that can be closed as one.
type Tensors []*Tensor

// ownTensor takes over a reference.
func ownTensor(tensor *C.weft_tensor) *Tensor {
	return &Tensor{newHandle(unsafe.Pointer(tensor), releaseTensor)}
}

// shareTensor adds a reference to a borrowed tensor.
func shareTensor(tensor *C.weft_tensor) *Tensor { return ownTensor(C.weft_tensor_retain(tensor)) }

func releaseTensor(tensor unsafe.Pointer) { C.weft_tensor_release((*C.weft_tensor)(tensor)) }

func (c *call) tensor(argument string, t *Tensor) *C.weft_tensor {
	return (*C.weft_tensor)(c.pin(argument, orZero(t).h))
}

func (c *call) optionalTensor(argument string, t *Tensor) *C.weft_tensor {
	if t == nil {
		return nil
	}
	return c.tensor(argument, t)
}

// appendTensors leaves it to the library to allow or refuse a nil tensor.
func (c *call) appendTensors(list []*C.weft_tensor, each string, tensors []*Tensor) []*C.weft_tensor {
	for _, t := range tensors {
		list = append(list, c.optionalTensor(each, t))
	}
	return list
}

func (c *call) tensors(each string, tensors []*Tensor) **C.weft_tensor {
	return first(c.appendTensors(nil, each, tensors))
}

// layout gives NULL, which is row-major, for an empty list.
func (c *call) layout(minorToMajor []int, rank int) *C.int32_t {
	if len(minorToMajor) > 0 {
		c.requireLength("minorToMajor", len(minorToMajor), rank)
	}
	return c.int32s("an axis", minorToMajor)
}

// NewTensor returns a writable tensor with a copy of values. No shape means rank 0, with one value.
func NewTensor[T Element](x *Context, values []T, shape ...int64) (*Tensor, error) {
	return NewTensorWithLayout(x, values, shape, nil)
}

// NewTensorWithLayout is [NewTensor] in any layout. minorToMajor lists the axes from the
// fastest-varying in memory to the slowest; values is in logical row-major order all the same.
func NewTensorWithLayout[T Element](x *Context, values []T, shape []int64, minorToMajor []int) (*Tensor, error) {
	return newTensor(x, DTypeOf[T](), bytesOf(values), shape, minorToMajor)
}

// NewTensorFromBytes is [NewTensor] for elements of any dtype, in the machine's byte order. For
// [Bool], any byte but 0 is true.
func NewTensorFromBytes(x *Context, dtype DType, data []byte, shape ...int64) (*Tensor, error) {
	return newTensor(x, dtype, validBytes(dtype, data), shape, nil)
}

func newTensor(x *Context, dtype DType, bytes []byte, shape []int64, minorToMajor []int) (*Tensor, error) {
	return fetch("tensor_create", func(c *call) *Tensor {
		var tensor *C.weft_tensor
		c.check(C.weft_tensor_create_with_layout(c.context(x), C.weft_dtype(dtype), int64s(shape),
			count(shape), c.layout(minorToMajor, len(shape)), unsafe.Pointer(&bytes[:1][0]),
			count(bytes), &tensor))
		return ownTensor(tensor)
	})
}

// Zeros returns a writable tensor of zeros.
func Zeros(x *Context, dtype DType, shape ...int64) (*Tensor, error) {
	return fetch("tensor_create", func(c *call) *Tensor {
		var tensor *C.weft_tensor
		c.check(C.weft_tensor_create(c.context(x), C.weft_dtype(dtype), int64s(shape), count(shape),
			nil, 0, &tensor))
		return ownTensor(tensor)
	})
}

// ParseONNXTensor reads a serialised TensorProto, and also returns the name stored in it.
func ParseONNXTensor(x *Context, data []byte) (t *Tensor, name string, err error) {
	err = do("tensor_parse_onnx", func(c *call) {
		var tensor *C.weft_tensor
		var text *C.weft_string
		bytes := bytesOf(data)
		c.check(C.weft_tensor_parse_onnx(c.context(x), unsafe.Pointer(&bytes[:1][0]), count(bytes),
			&tensor, &text))
		t, name = ownTensor(tensor), takeString(text)
	})
	return t, name, err
}

// Close releases the tensor. The error is always nil.
func (t *Tensor) Close() error {
	orZero(t).h.close()
	return nil
}

// Close closes each tensor. The error is always nil.
func (list Tensors) Close() error {
	for _, t := range list {
		t.Close()
	}
	return nil
}

// Retain returns the same tensor under a handle that is closed on its own. This keeps the result of
// an op beyond its scope's Reset or Close.
func (t *Tensor) Retain() (*Tensor, error) {
	return fetch("tensor_retain", func(c *call) *Tensor { return shareTensor(c.tensor("the tensor", t)) })
}

func property[T any](t *Tensor, get func(*C.weft_tensor) T) (result T) {
	if h := orZero(t).h; h.pin() {
		defer h.unpin()
		result = get((*C.weft_tensor)(h.pointer))
	}
	return result
}

// DType returns the type of the elements.
func (t *Tensor) DType() DType {
	return property(t, func(p *C.weft_tensor) DType { return DType(C.weft_tensor_dtype(p)) })
}

// Rank returns the number of axes.
func (t *Tensor) Rank() int {
	return property(t, func(p *C.weft_tensor) int { return int(C.weft_tensor_rank(p)) })
}

// Shape returns a copy of the extents. A symbolic tensor gives its example extents.
func (t *Tensor) Shape() []int64 { return property(t, shapeOf) }

func shapeOf(tensor *C.weft_tensor) []int64 {
	return copyInt64s(C.weft_tensor_shape(tensor), int(C.weft_tensor_rank(tensor)))
}

// ElementCount returns the product of the extents.
func (t *Tensor) ElementCount() int64 {
	return property(t, func(p *C.weft_tensor) int64 { return int64(C.weft_tensor_element_count(p)) })
}

// ByteSize returns the length that ReadBytes and WriteBytes expect.
func (t *Tensor) ByteSize() int64 {
	return property(t, func(p *C.weft_tensor) int64 { return int64(C.weft_tensor_byte_size(p)) })
}

// IsSymbolic reports whether the tensor is recorded, and so has no values.
func (t *Tensor) IsSymbolic() bool {
	return property(t, func(p *C.weft_tensor) bool { return C.weft_tensor_is_symbolic(p) != 0 })
}

// IsWritable reports whether the values may be changed. The results of ops and models may not.
func (t *Tensor) IsWritable() bool {
	return property(t, func(p *C.weft_tensor) bool { return C.weft_tensor_is_writable(p) != 0 })
}

// Layout returns the axes from the fastest-varying in memory to the slowest.
func (t *Tensor) Layout() ([]int, error) {
	return fetch("tensor_layout", func(c *call) []int {
		tensor := c.tensor("the tensor", t)
		axes := make([]C.int32_t, C.weft_tensor_rank(tensor))
		c.check(C.weft_tensor_layout(tensor, first(axes), count(axes)))
		minorToMajor := make([]int, len(axes))
		for i, axis := range axes {
			minorToMajor[i] = int(axis)
		}
		return minorToMajor
	})
}

// Equal reports whether two tensors have the same dtype, shape and bits at each index. So NaN equals
// its copy, and +0 differs from -0.
func (t *Tensor) Equal(other *Tensor) (bool, error) {
	return fetch("tensor_equal", func(c *call) bool {
		var equal C.int
		c.check(C.weft_tensor_equal(c.tensor("the tensor", t), c.tensor("other", other), &equal))
		return equal != 0
	})
}

// Hash returns a number that equal tensors share. It may change between releases.
func (t *Tensor) Hash() (uint64, error) {
	return fetch("tensor_hash", func(c *call) uint64 {
		var hash C.uint64_t
		c.check(C.weft_tensor_hash(c.tensor("the tensor", t), &hash))
		return uint64(hash)
	})
}

// String returns text such as "f32[2,2] {{1, 2}, {3, 4}}", with every value.
func (t *Tensor) String() string {
	if t.IsSymbolic() {
		return fmt.Sprintf("symbolic %v%v", t.DType(), t.Shape())
	}
	text, err := fetch("tensor_format", func(c *call) string {
		var text *C.weft_string
		c.check(C.weft_tensor_format(c.tensor("the tensor", t), 0, &text))
		return takeString(text)
	})
	if err != nil {
		return "<" + err.Error() + ">"
	}
	return text
}
