package weft

// #include <weft/weft.h>
import "C"

import (
	"strings"
	"unsafe"
)

// Batch lists tensors of one dtype and rank, each with its own shape. Its layout names their axes:
// FDHWC, FHWC, DHWC, HWC, FCDHW, FCHW, CDHW or CHW (frames, depth, height, width, channels). The
// spatial axes are D if there is one, then H and W.
//
// Batch ops run at once and return a new batch. Each list of arguments has either one entry, for
// every sample, or one for each.
type Batch struct{ h *handle }

// NewBatch lists the samples without copying them; they may be closed afterwards. The layout ""
// stands for the first one above that has their rank.
func NewBatch(x *Context, layout string, samples ...*Tensor) (*Batch, error) {
	return fetch("batch_create", func(c *call) *Batch {
		var batch *C.weft_batch
		c.check(C.weft_batch_create(c.context(x), c.tensors("a sample", samples), count(samples),
			c.optionalText("layout", layout), &batch))
		return ownBatch(batch)
	})
}

func ownBatch(batch *C.weft_batch) *Batch {
	return &Batch{newHandle(unsafe.Pointer(batch), releaseBatch)}
}

func releaseBatch(batch unsafe.Pointer) { C.weft_batch_release((*C.weft_batch)(batch)) }

func (c *call) batch(b *Batch) *C.weft_batch {
	return (*C.weft_batch)(c.pin("the batch", orZero(b).h))
}

// Close releases the batch. The error is always nil.
func (b *Batch) Close() error {
	orZero(b).h.close()
	return nil
}

// Len returns the number of samples.
func (b *Batch) Len() int {
	return peek(func(c *call) int { return int(C.weft_batch_size(c.batch(b))) })
}

// Layout returns the names of the samples' axes.
func (b *Batch) Layout() string {
	return peek(func(c *call) string { return C.GoString(C.weft_batch_layout(c.batch(b))) })
}

// Sample returns a sample, under a handle that is closed on its own.
func (b *Batch) Sample(index int) (*Tensor, error) {
	return fetch("batch_sample", func(c *call) *Tensor {
		sample := C.weft_batch_sample(c.batch(b), c.index("index", index))
		if sample == nil {
			c.invalid("index %d is out of range for %d samples", index, b.Len())
		}
		return shareTensor(sample)
	})
}

func (b *Batch) op(op string, body func(c *call, batch *C.weft_batch, result **C.weft_batch) *C.weft_error) (*Batch, error) {
	return fetch(op, func(c *call) *Batch {
		var result *C.weft_batch
		c.check(body(c, c.batch(b), &result))
		return ownBatch(result)
	})
}

// perSpatialAxis joins entries that must each have an item for each spatial axis of the batch.
func perSpatialAxis[T any](c *call, batch *C.weft_batch, each string, entries [][]T) []T {
	rank := 2 + strings.Count(C.GoString(C.weft_batch_layout(batch)), "D")
	var joined []T
	for _, entry := range entries {
		c.requireLength(each, len(entry), rank)
		joined = append(joined, entry...)
	}
	return joined
}

// Flips says which axes of a sample to reverse.
type Flips struct {
	Horizontal bool // W
	Vertical   bool // H
	Depthwise  bool // D
}

// Flip reverses axes.
func (b *Batch) Flip(flips ...Flips) (*Batch, error) {
	return b.op("batch_flip", func(c *call, batch *C.weft_batch, result **C.weft_batch) *C.weft_error {
		if len(flips) == 0 && C.weft_batch_size(batch) > 0 {
			c.invalid("flips is empty, but needs 1 entry, or one for each sample")
		}
		var horizontal, vertical, depthwise []C.int32_t
		for _, entry := range flips {
			horizontal = append(horizontal, flag(entry.Horizontal))
			vertical = append(vertical, flag(entry.Vertical))
			depthwise = append(depthwise, flag(entry.Depthwise))
		}
		return C.weft_batch_flip(batch, first(horizontal), count(flips), first(vertical), count(flips),
			first(depthwise), count(flips), result)
	})
}

// Crop cuts out windows. An entry is a (start, extent) pair for each spatial axis.
func (b *Batch) Crop(windows ...[][2]int64) (*Batch, error) {
	return b.op("batch_crop", func(c *call, batch *C.weft_batch, result **C.weft_batch) *C.weft_error {
		pairs := perSpatialAxis(c, batch, "a window", windows)
		return C.weft_batch_crop(batch, int64s(flatten(pairs)), count(windows), result)
	})
}

// Pad is [Scope.Pad] on the spatial axes. An entry is a (before, after) pair for each of them.
func (b *Batch) Pad(mode PadMode, fill *Tensor, paddings ...[][2]int64) (*Batch, error) {
	return b.op("batch_pad", func(c *call, batch *C.weft_batch, result **C.weft_batch) *C.weft_error {
		pairs := perSpatialAxis(c, batch, "a padding", paddings)
		return C.weft_batch_pad(batch, int64s(flatten(pairs)), count(paddings), C.weft_pad_mode(mode),
			c.optionalTensor("fill", fill), result)
	})
}

// Resize resamples. An entry is the new extent of each spatial axis.
func (b *Batch) Resize(options *ResizeOptions, sizes ...[]int64) (*Batch, error) {
	return b.op("batch_resize", func(c *call, batch *C.weft_batch, result **C.weft_batch) *C.weft_error {
		extents := perSpatialAxis(c, batch, "a size", sizes)
		return C.weft_batch_resize(batch, int64s(extents), count(sizes), options.convert(), result)
	})
}

// Statistics holds a value for each channel, or one for all channels alike.
type Statistics struct {
	Mean   []float32
	StdDev []float32
}

// Normalize returns (x - Mean) / StdDev as F32. All slices must have one length.
func (b *Batch) Normalize(statistics ...Statistics) (*Batch, error) {
	return b.op("batch_normalize", func(c *call, batch *C.weft_batch, result **C.weft_batch) *C.weft_error {
		channels := len(orZero(first(statistics)).Mean)
		var mean, stdDev []float32
		for _, entry := range statistics {
			c.requireLength("a Mean", len(entry.Mean), channels)
			c.requireLength("a StdDev", len(entry.StdDev), channels)
			mean, stdDev = append(mean, entry.Mean...), append(stdDev, entry.StdDev...)
		}
		return C.weft_batch_normalize(batch, (*C.float)(first(mean)), (*C.float)(first(stdDev)),
			C.size_t(channels), count(statistics), result)
	})
}

// Stack joins samples of one shape along a new first axis. layout orders the other axes, so "CHW"
// turns HWC samples into an NCHW tensor; "" keeps the batch's order.
func (b *Batch) Stack(layout string) (*Tensor, error) {
	return fetch("batch_stack", func(c *call) *Tensor {
		var result *C.weft_tensor
		c.check(C.weft_batch_stack(c.batch(b), c.optionalText("layout", layout), &result))
		return ownTensor(result)
	})
}
