package weft

/*
#include <weft/weft.h>

weft_status weftGoShape(void* data, weft_op_call* call);
weft_status weftGoCompute(void* data, weft_op_call* call);
void weftGoForget(void* data);
*/
import "C"

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"
)

// Op is an op of your own, which has no gradient. Its functions may run on several goroutines at
// once, and must not use the context or what was made from it. An error or a panic fails the run
// with its message. An error keeps its [Code], or else gets [ErrInvalidArgument].
type Op struct {
	// Shape sets the DType and Shape of each output, which start as those of the first input. It
	// gets no elements. With nil they stay so, and a new shape needs no new compilation.
	Shape func(*OpCall) error

	// Compute fills the outputs, which start as zeros, from the inputs and attributes alone: a call
	// on constants may be made early, and a repeated or unused one left out.
	Compute func(*OpCall) error
}

// OpCall is one use of an [Op].
type OpCall struct {
	Inputs     []*Array // nil for one that is left out
	Outputs    []*Array
	Attributes Attributes

	lent []*Array
}

// Array is a row-major input, output or attribute of an [OpCall]. [Elements] gives its values.
type Array struct {
	DType DType
	Shape []int64

	stored DType // as DType at first, but 0 while there are no values
	bytes  []byte
}

// Elements returns the library's own memory, which must not be used after the op's function
// returns. Only an output's may be changed.
func Elements[T Element](a *Array) ([]T, error) {
	problem := ""
	if a == nil {
		problem = "the input is left out"
	} else if a.stored == 0 {
		problem = "an array has elements only during Compute"
	} else if a.stored != DTypeOf[T]() {
		problem = fmt.Sprintf("an array is %v, not %v", a.stored, DTypeOf[T]())
	}
	if problem != "" {
		return nil, &Error{Code: ErrInvalidArgument, Message: problem}
	}
	return unsafe.Slice((*T)(unsafe.Pointer(first(a.bytes))), len(a.bytes)/a.stored.Size()), nil
}

// RegisterOp adds an op, as "com.example.Scale", for [Scope.Call] and for models that are loaded
// from now on. It may replace one of weft's. A name can be registered once.
func (x *Context) RegisterOp(name string, op Op) error {
	return do("context_register_op", func(c *call) {
		context := c.context(x)
		var o C.weft_custom_op
		C.weft_custom_op_init(&o, C.sizeof_weft_custom_op)
		dot := strings.LastIndexByte(name, '.')
		o.name = c.text("name", name[dot+1:])
		if dot >= 0 {
			o.domain = c.text("name", name[:dot])
		}
		if op.Shape != nil {
			o.shape = C.weft_op_fn(C.weftGoShape)
		}
		if op.Compute != nil {
			o.compute = C.weft_op_fn(C.weftGoCompute)
		}
		o.user_data, o.release = newCallback(op), (*[0]byte)(C.weftGoForget)
		failure := C.weft_context_register_op(context, &o)
		if failure != nil {
			weftGoForget(o.user_data)
		}
		c.check(failure)
	})
}

//export weftGoShape
func weftGoShape(data unsafe.Pointer, raw *C.weft_op_call) C.weft_status {
	return answer(raw, false, func(call *OpCall) error {
		if err := callbackOf(data).(Op).Shape(call); err != nil {
			return err
		}
		operands := unsafe.Slice(raw.outputs, raw.output_count)
		for i := range operands {
			setType(&operands[i], call.Outputs[i].DType, call.Outputs[i].Shape)
		}
		return nil
	})
}

//export weftGoCompute
func weftGoCompute(data unsafe.Pointer, raw *C.weft_op_call) C.weft_status {
	return answer(raw, true, callbackOf(data).(Op).Compute)
}

// answer runs one of an op's functions, and tells the library how it ended.
func answer(raw *C.weft_op_call, hasData bool, function func(*OpCall) error) C.weft_status {
	call := newOpCall(raw, hasData)
	code, message := ErrInternal, "its goroutine exited"
	apart(func() {
		defer func() {
			if cause := recover(); cause != nil {
				message = fmt.Sprint("panic: ", cause)
			}
		}()
		err := function(call)
		if err == nil {
			code, message = C.WEFT_OK, ""
			return
		}
		message = strings.TrimPrefix(err.Error(), "weft: ")
		if !errors.As(err, &code) || code == C.WEFT_OK {
			code = ErrInvalidArgument
		}
	})
	for _, array := range call.lent {
		array.stored, array.bytes = 0, nil
	}
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&raw.message[0])), len(raw.message)-1), message)
	return C.weft_status(code)
}

func newOpCall(raw *C.weft_op_call, hasData bool) *OpCall {
	call := &OpCall{Attributes: Attributes{}}
	for _, operand := range unsafe.Slice(raw.inputs, raw.input_count) {
		var input *Array
		if operand.dtype != 0 {
			input = call.lend(operand, hasData)
		}
		call.Inputs = append(call.Inputs, input)
	}
	for _, operand := range unsafe.Slice(raw.outputs, raw.output_count) {
		output := call.lend(operand, hasData)
		bytes := output.bytes
		for i := range bytes {
			bytes[i] = 0
		}
		call.Outputs = append(call.Outputs, output)
	}
	for _, attribute := range unsafe.Slice(raw.attributes, raw.attribute_count) {
		call.Attributes[C.GoString(attribute.name)] = call.valueOf(attribute)
	}
	return call
}

func (call *OpCall) lend(operand C.weft_operand, hasData bool) *Array {
	array := &Array{DType: DType(operand.dtype), Shape: copyInt64s(&operand.shape[0], int(operand.rank))}
	if hasData {
		size := int64(array.DType.Size())
		for _, extent := range array.Shape {
			size *= extent
		}
		array.stored, array.bytes = array.DType, unsafe.Slice((*byte)(operand.data), size)
		call.lent = append(call.lent, array)
	}
	return array
}

func (call *OpCall) valueOf(attribute C.weft_attribute) any {
	values, length := attribute.values, int(attribute.count)
	switch attribute._type {
	case C.WEFT_ATTRIBUTE_FLOAT:
		return *(*float32)(values)
	case C.WEFT_ATTRIBUTE_INT:
		return *(*int64)(values)
	case C.WEFT_ATTRIBUTE_STRING:
		return C.GoString(*(**C.char)(values))
	case C.WEFT_ATTRIBUTE_TENSOR:
		return call.lend(*(*C.weft_operand)(values), true)
	case C.WEFT_ATTRIBUTE_FLOATS:
		return append([]float32{}, unsafe.Slice((*float32)(values), length)...)
	case C.WEFT_ATTRIBUTE_INTS:
		return copyInt64s((*C.int64_t)(values), length)
	case C.WEFT_ATTRIBUTE_STRINGS:
		texts := make([]string, length)
		for i, text := range unsafe.Slice((**C.char)(values), length) {
			texts[i] = C.GoString(text)
		}
		return texts
	}
	return nil
}
