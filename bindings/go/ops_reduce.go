package weft

// #include <weft/weft.h>
import "C"

// ReduceOp combines the elements along axes.
type ReduceOp int32

// The ops of [Scope.Reduce].
const (
	ReduceSum     ReduceOp = C.WEFT_REDUCE_SUM
	ReduceMean    ReduceOp = C.WEFT_REDUCE_MEAN
	ReduceProduct ReduceOp = C.WEFT_REDUCE_PRODUCT
	ReduceMax     ReduceOp = C.WEFT_REDUCE_MAX // NaN if any element is; "any" for bool
	ReduceMin     ReduceOp = C.WEFT_REDUCE_MIN // NaN if any element is; "all" for bool
)

// Reduce reduces the listed axes, and none if the list is empty. With keepDims they stay, as 1.
func (s *Scope) Reduce(op ReduceOp, x *Tensor, axes []int, keepDims bool) *Tensor {
	return s.op("reduce", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		listed := c.int32s("an axis", axes)
		if listed == nil {
			listed = new(C.int32_t) // NULL would mean all
		}
		return C.weft_reduce(scope, C.weft_reduce_op(op), c.tensor("x", x), listed, count(axes), C.int(flag(keepDims)))
	})
}

// ReduceAll reduces every axis, and returns a tensor of rank 0.
func (s *Scope) ReduceAll(op ReduceOp, x *Tensor) *Tensor {
	return s.op("reduce", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_reduce(scope, C.weft_reduce_op(op), c.tensor("x", x), nil, 0, 0)
	})
}

// ArgReduce returns the I64 index of the first extreme along axis, for [ReduceMax] or [ReduceMin].
// NaN wins both.
func (s *Scope) ArgReduce(op ReduceOp, x *Tensor, axis int, keepDims bool) *Tensor {
	return s.op("arg_reduce", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_arg_reduce(scope, C.weft_reduce_op(op), c.tensor("x", x), c.int32("axis", axis),
			C.int(flag(keepDims)))
	})
}

// Softmax returns exp(x) / sum(exp(x)) along axis.
func (s *Scope) Softmax(x *Tensor, axis int) *Tensor {
	return s.op("softmax", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_softmax(scope, c.tensor("x", x), c.int32("axis", axis))
	})
}

// LogSoftmax returns the logarithm of Softmax.
func (s *Scope) LogSoftmax(x *Tensor, axis int) *Tensor {
	return s.op("log_softmax", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_log_softmax(scope, c.tensor("x", x), c.int32("axis", axis))
	})
}

// MatMul multiplies [..., M, K] by [..., K, N] as numpy's matmul does.
func (s *Scope) MatMul(a, b *Tensor) *Tensor {
	return s.op("matmul", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_matmul(scope, c.tensor("a", a), c.tensor("b", b))
	})
}
