package weft

// #include <weft/weft.h>
import "C"

import (
	"sync"
	"unsafe"
)

// Scope runs or records ops, and owns their results until it is reset or closed; [Tensor.Retain]
// keeps one for longer.
//
// An op whose inputs all hold values runs at once. An op on a symbolic tensor from Input is recorded,
// and Compile makes a model of the record. After the first failure every op returns nil, so calls
// nest, and Err is checked once. Operands share one dtype, shapes broadcast as in numpy, and a
// negative axis counts from the end.
type Scope struct {
	h       *handle
	mutex   sync.Mutex
	call    call
	failure error
	results Tensors
}

// NewScope returns an empty scope.
func NewScope(x *Context) (*Scope, error) {
	return fetch("scope_create", func(c *call) *Scope {
		var scope *C.weft_scope
		c.check(C.weft_scope_create(c.context(x), &scope))
		return &Scope{h: newHandle(unsafe.Pointer(scope), releaseScope)}
	})
}

func releaseScope(scope unsafe.Pointer) { C.weft_scope_release((*C.weft_scope)(scope)) }

// lock also stands a scope without a handle in for nil.
func (s *Scope) lock() *Scope {
	if s == nil {
		s = new(Scope)
	}
	s.mutex.Lock()
	return s
}

// use needs the lock. It runs body unless the scope has failed, and returns the error of either.
func (s *Scope) use(op string, body func(*call, *C.weft_scope)) error {
	if s.failure != nil {
		return s.failure
	}
	return s.call.run(op, func(c *call) { body(c, (*C.weft_scope)(c.pin("the scope", s.h))) })
}

// record makes a call whose error stays in the scope, and has the scope own the results.
func (s *Scope) record(op string, results []*Tensor, body func(*call, *C.weft_scope, []*C.weft_tensor) bool) {
	s = s.lock()
	defer s.mutex.Unlock()
	s.failure = s.use(op, func(c *call, scope *C.weft_scope) {
		borrowed := make([]*C.weft_tensor, len(results))
		if !body(c, scope, borrowed) {
			c.fail(takeError(C.weft_scope_error(scope)))
		}
		for i, tensor := range borrowed {
			results[i] = shareTensor(tensor)
		}
		s.results = append(s.results, results...)
	})
}

// op is record for one result.
func (s *Scope) op(op string, body func(*call, *C.weft_scope) *C.weft_tensor) *Tensor {
	var result [1]*Tensor
	s.record(op, result[:], func(c *call, scope *C.weft_scope, borrowed []*C.weft_tensor) bool {
		borrowed[0] = body(c, scope)
		return borrowed[0] != nil
	})
	return result[0]
}

// ops is record for any number of results. After a failure there are as many nils.
func (s *Scope) ops(op string, length int, body func(*call, *C.weft_scope, **C.weft_tensor) C.int) []*Tensor {
	results := make([]*Tensor, length)
	s.record(op, results, func(c *call, scope *C.weft_scope, borrowed []*C.weft_tensor) bool {
		return body(c, scope, first(borrowed)) != 0
	})
	return results
}

// Err returns the first error since the last Reset, or nil.
func (s *Scope) Err() error {
	s = s.lock()
	defer s.mutex.Unlock()
	return s.use("scope_error", func(*call, *C.weft_scope) {})
}

// Reset closes the results, and drops the recorded calls and the error. Calling it in each round
// keeps a loop's memory flat.
func (s *Scope) Reset() {
	s = s.lock()
	defer s.mutex.Unlock()
	s.clear()
	s.failure = s.use("scope_reset", func(_ *call, scope *C.weft_scope) { C.weft_scope_reset(scope) })
}

// Close waits for an op in progress, and releases the scope and its results. The error is always
// nil.
func (s *Scope) Close() error {
	s = s.lock()
	defer s.mutex.Unlock()
	s.clear()
	s.h.close()
	return nil
}

func (s *Scope) clear() {
	s.results.Close()
	s.results, s.failure = nil, nil
}

// Input returns a symbolic input of the model being recorded. dimNames is empty or has an entry for
// each axis. An axis whose name is not "" is dynamic: shape holds an example of its extent, and
// equal names mean equal extents.
func (s *Scope) Input(name string, dtype DType, shape []int64, dimNames ...string) *Tensor {
	return s.op("input", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		if len(dimNames) > 0 {
			c.requireLength("dimNames", len(dimNames), len(shape))
		}
		return C.weft_input(scope, c.text("name", name), C.weft_dtype(dtype), int64s(shape),
			c.optionalTexts("a dimension's name", dimNames), count(shape))
	})
}

// Constant returns an immutable tensor that the scope owns, with a copy of values.
func Constant[T Element](s *Scope, values []T, shape ...int64) *Tensor {
	dtype, bytes := DTypeOf[T](), bytesOf(values)
	return s.op("constant", func(_ *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_constant(scope, C.weft_dtype(dtype), int64s(shape), count(shape), nil,
			unsafe.Pointer(&bytes[:1][0]), count(bytes))
	})
}

// Scalar returns a rank-0 constant: value, converted as by Cast.
func (s *Scope) Scalar(dtype DType, value float64) *Tensor {
	return s.op("scalar", func(_ *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_scalar(scope, C.weft_dtype(dtype), C.double(value))
	})
}
