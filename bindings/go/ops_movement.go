package weft

// #include <weft/weft.h>
import "C"

import "math"

// Extents with a meaning of their own, where an op allows them.
const (
	DimInfer = C.WEFT_DIM_INFER // whatever makes the element count agree; on one axis at most
	DimKeep  = C.WEFT_DIM_KEEP  // the extent that x has on this axis, a dynamic one too
)

// Reshape returns the same values under another shape, which may hold [DimInfer] and [DimKeep].
func (s *Scope) Reshape(x *Tensor, shape ...int64) *Tensor {
	return s.op("reshape", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_reshape(scope, c.tensor("x", x), int64s(shape), count(shape))
	})
}

// Transpose makes axis permutation[i] of x the axis i.
func (s *Scope) Transpose(x *Tensor, permutation ...int) *Tensor {
	return s.op("transpose", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_transpose(scope, c.tensor("x", x), c.int32s("an axis", permutation), count(permutation))
	})
}

// Relayout returns the same shape and values in another layout; see [NewTensorWithLayout].
func (s *Scope) Relayout(x *Tensor, minorToMajor ...int) *Tensor {
	return s.op("relayout", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_relayout(scope, c.tensor("x", x), c.int32s("an axis", minorToMajor), count(minorToMajor))
	})
}

// Broadcast repeats x to shape, aligned on the right; [DimKeep] is allowed.
func (s *Scope) Broadcast(x *Tensor, shape ...int64) *Tensor {
	return s.op("broadcast", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_broadcast(scope, c.tensor("x", x), int64s(shape), count(shape))
	})
}

// Range is Start:Stop:Step on one axis, as in Python: negative positions count from the end, and
// positions are clamped.
type Range struct {
	Axis  int
	Start int64
	Stop  int64
	Step  int64 // default 1
}

// Values of Range.Stop that take in the rest of an axis.
const (
	ToEnd   int64 = math.MaxInt64
	ToStart int64 = math.MinInt64 // with a negative Step
)

// Slice takes a range of each listed axis, and all of the others.
func (s *Scope) Slice(x *Tensor, ranges ...Range) *Tensor {
	return s.op("slice", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		var axes []int
		var starts, stops, steps []int64
		for _, r := range ranges {
			axes = append(axes, r.Axis)
			starts = append(starts, r.Start)
			stops = append(stops, r.Stop)
			steps = append(steps, orOne(r.Step))
		}
		return C.weft_slice(scope, c.tensor("x", x), c.int32s("an axis", axes),
			int64s(starts), int64s(stops), int64s(steps), count(ranges))
	})
}

func orOne(value int64) int64 {
	if value == 0 {
		return 1
	}
	return value
}

// Flip reverses each of the listed axes.
func (s *Scope) Flip(x *Tensor, axes ...int) *Tensor {
	return s.op("flip", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_flip(scope, c.tensor("x", x), c.int32s("an axis", axes), count(axes))
	})
}

// Concat joins tensors that agree on every axis but axis.
func (s *Scope) Concat(axis int, tensors ...*Tensor) *Tensor {
	return s.op("concat", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_concat(scope, c.tensors("one of the tensors", tensors), count(tensors), c.int32("axis", axis))
	})
}

// Gather picks slices of x along axis, whose place the shape of indices (I32 or I64) takes. A
// negative index counts from the end, and one out of range is an error.
func (s *Scope) Gather(x, indices *Tensor, axis int) *Tensor {
	return s.op("gather", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_gather(scope, c.tensor("x", x), c.tensor("indices", indices), c.int32("axis", axis))
	})
}

// PadMode says what lies beyond the ends of an axis.
type PadMode int32

// The modes, shown on the axis a b c.
const (
	PadConstant  PadMode = C.WEFT_PAD_CONSTANT  // v v | a b c | v v
	PadReflect   PadMode = C.WEFT_PAD_REFLECT   // c b | a b c | b a
	PadSymmetric PadMode = C.WEFT_PAD_SYMMETRIC // b a | a b c | c b
	PadEdge      PadMode = C.WEFT_PAD_EDGE      // a a | a b c | c c
	PadWrap      PadMode = C.WEFT_PAD_WRAP      // b c | a b c | a b
)

// Pad adds a (before, after) pair of amounts to each axis; a negative amount removes elements. fill
// is a rank-0 tensor for [PadConstant], or nil for zero.
func (s *Scope) Pad(x *Tensor, paddings [][2]int64, mode PadMode, fill *Tensor) *Tensor {
	return s.op("pad", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_pad(scope, c.tensor("x", x), int64s(flatten(paddings)), count(paddings),
			C.weft_pad_mode(mode), c.optionalTensor("fill", fill))
	})
}

// SpaceToBatchND turns [N, S1..SM, rest] into [N * B1..BM, (S1 + pads) / B1, ..., rest], for M
// block sizes. paddings is empty, or holds M (before, after) pairs of zeros to add first.
func (s *Scope) SpaceToBatchND(x *Tensor, blockShape []int64, paddings [][2]int64) *Tensor {
	return s.op("space_to_batch_nd", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_space_to_batch_nd(scope, c.tensor("x", x), int64s(blockShape),
			c.optionalPairs("paddings", paddings, len(blockShape)), count(blockShape))
	})
}

// BatchToSpaceND is the inverse of SpaceToBatchND. crops is empty, or holds M (before, after) pairs
// to remove at the end.
func (s *Scope) BatchToSpaceND(x *Tensor, blockShape []int64, crops [][2]int64) *Tensor {
	return s.op("batch_to_space_nd", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_batch_to_space_nd(scope, c.tensor("x", x), int64s(blockShape),
			c.optionalPairs("crops", crops, len(blockShape)), count(blockShape))
	})
}

func (c *call) optionalPairs(argument string, pairs [][2]int64, wanted int) *C.int64_t {
	if len(pairs) > 0 {
		c.requireLength(argument, len(pairs), wanted)
	}
	return int64s(flatten(pairs))
}
