package weft

// #include <weft/weft.h>
import "C"

import (
	"math"
	"unsafe"
)

// Attributes are an op's settings. For [Scope.Call] each is a bool, an int, an int64, a float32, a
// float64, a string, a slice of one of these but bool, or a *Tensor. An op of your own gets int64,
// float32, string, slices of these, and *Array.
type Attributes map[string]any

// Call applies an ONNX op, as "TopK" or "com.microsoft.FastGelu", or one from [Context.RegisterOp].
// It has the form of opset 23, or of the first that has it; "Softmax-11" asks for another. An
// optional input may be nil. Call returns the op's first outputCount outputs, or as many nils.
func (s *Scope) Call(op string, outputCount int, attributes Attributes, inputs ...*Tensor) []*Tensor {
	length := outputCount
	if length < 0 {
		length = 0
	}
	return s.ops("call", length, func(c *call, scope *C.weft_scope, outputs **C.weft_tensor) C.int {
		listed := make([]C.weft_attribute, 0, len(attributes))
		for name, value := range attributes {
			converted := c.attribute(name, value)
			converted.name = c.text("an attribute's name", name)
			listed = append(listed, converted)
		}
		return C.weft_call(scope, c.text("op", op), c.tensors("an input", inputs), count(inputs),
			first(listed), count(listed), outputs, c.index("outputCount", outputCount))
	})
}

func (c *call) attribute(name string, value any) C.weft_attribute {
	text := func(value string) *C.char { return c.text("the attribute "+name, value) }
	switch v := value.(type) {
	case bool:
		return c.attribute(name, int64(flag(v)))
	case int:
		return c.attribute(name, int64(v))
	case int64:
		return attributeOf(c, C.WEFT_ATTRIBUTE_INT, []int64{v}, convert[int64, int64])
	case float64:
		return c.attribute(name, float32(v))
	case float32:
		return attributeOf(c, C.WEFT_ATTRIBUTE_FLOAT, []float32{v}, convert[float32, float32])
	case string:
		return attributeOf(c, C.WEFT_ATTRIBUTE_STRING, []string{v}, text)
	case *Tensor:
		return attributeOf(c, C.WEFT_ATTRIBUTE_TENSOR, []*Tensor{v}, c.operand)
	case []int:
		return attributeOf(c, C.WEFT_ATTRIBUTE_INTS, v, convert[int, int64])
	case []int64:
		return attributeOf(c, C.WEFT_ATTRIBUTE_INTS, v, convert[int64, int64])
	case []float64:
		return attributeOf(c, C.WEFT_ATTRIBUTE_FLOATS, v, convert[float64, float32])
	case []float32:
		return attributeOf(c, C.WEFT_ATTRIBUTE_FLOATS, v, convert[float32, float32])
	case []string:
		return attributeOf(c, C.WEFT_ATTRIBUTE_STRINGS, v, text)
	}
	c.invalid("the attribute %q cannot be a %T", name, value)
	return C.weft_attribute{}
}

func convert[From, To int | int64 | float32 | float64](value From) To { return To(value) }

func attributeOf[From, To any](c *call, kind int32, values []From, each func(From) To) C.weft_attribute {
	if uint64(len(values)) > math.MaxUint32 {
		c.invalid("an attribute has %d values, which is too many", len(values))
	}
	converted := cArray[To](c, len(values))
	for i, value := range values {
		converted[i] = each(value)
	}
	return C.weft_attribute{_type: C.weft_attribute_type(kind), count: C.uint32_t(len(values)),
		values: unsafe.Pointer(first(converted))}
}

// operand copies a tensor's values to C memory.
func (c *call) operand(t *Tensor) (operand C.weft_operand) {
	tensor := c.tensor("an attribute's tensor", t)
	setType(&operand, DType(C.weft_tensor_dtype(tensor)), shapeOf(tensor))
	bytes := cArray[byte](c, int(C.weft_tensor_byte_size(tensor)))
	c.read(tensor, bytesOf(bytes))
	operand.data = unsafe.Pointer(first(bytes))
	return operand
}

// setType leaves it to the library to refuse a shape with too many axes.
func setType(operand *C.weft_operand, dtype DType, shape []int64) {
	operand.dtype, operand.rank = C.weft_dtype(dtype), C.int32_t(len(shape))
	copy(unsafe.Slice((*int64)(&operand.shape[0]), len(operand.shape)), shape)
}
