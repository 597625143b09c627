package weft_test

import (
	"testing"

	"weft.invalid/weft"
)

// ragged holds the images {{1, 2}, {3, 4}} and {{1, 2, 3}}.
func ragged(t *testing.T, x *weft.Context) *weft.Batch {
	samples := weft.Tensors{ramp(x, 2, 2, 1), ramp(x, 1, 3, 1)}
	defer samples.Close()
	return closing(t, must(weft.NewBatch(x, "", samples...)))
}

func samplesOf(batch *weft.Batch, err error) (values [][]float32) {
	check(err)
	for i := 0; i < batch.Len(); i++ {
		values = append(values, must(weft.Values[float32](must(batch.Sample(i)))))
	}
	return values
}

func TestBatchOps(t *testing.T) {
	x := newCPU(t)
	batch := ragged(t, x)
	expect(t, batch.Layout(), "HWC")
	expect(t, samplesOf(batch.Flip(weft.Flips{Vertical: true})), [][]float32{{3, 4, 1, 2}, {1, 2, 3}})
	expect(t, samplesOf(batch.Flip(weft.Flips{}, weft.Flips{Horizontal: true})), [][]float32{{1, 2, 3, 4}, {3, 2, 1}})
	expect(t, samplesOf(batch.Crop([][2]int64{{1, 1}, {0, 2}}, [][2]int64{{0, 1}, {2, 1}})), [][]float32{{3, 4}, {3}})
	expect(t, samplesOf(batch.Pad(weft.PadConstant, floats(x, []float32{9}), [][2]int64{{0, 0}, {1, 0}})),
		[][]float32{{9, 1, 2, 9, 3, 4}, {9, 1, 2, 3}})
	expect(t, samplesOf(batch.Normalize(weft.Statistics{Mean: []float32{1}, StdDev: []float32{2}},
		weft.Statistics{Mean: []float32{3}, StdDev: []float32{1}})), [][]float32{{0, 0.5, 1, 1.5}, {-2, -1, 0}})
	resized := must(batch.Resize(&weft.ResizeOptions{Interpolation: weft.Nearest, Coordinates: weft.Asymmetric}, []int64{1, 2}))
	expectText(t, must(resized.Stack("CHW")), "f32[2,1,1,2] {{{{1, 2}}}, {{{1, 2}}}}")

	volumes := must(weft.NewBatch(x, "CDHW", ramp(x, 1, 2, 1, 2)))
	expect(t, samplesOf(volumes.Flip(weft.Flips{Depthwise: true})), [][]float32{{3, 4, 1, 2}})
	expect(t, samplesOf(volumes.Crop([][2]int64{{1, 1}, {0, 1}, {0, 2}})), [][]float32{{3, 4}})
}

func TestBadBatchArguments(t *testing.T) {
	x := newCPU(t)
	batch, one := ragged(t, x), []float32{1}
	for want, err := range map[string]error{
		"out of range for 2":     errorOf(batch.Sample(2)),
		"negative":               errorOf(batch.Sample(-1)),
		"flips is empty":         errorOf(batch.Flip()),
		"has 3 entries":          errorOf(batch.Flip(make([]weft.Flips, 3)...)),
		"a window has 1 entries": errorOf(batch.Crop([][2]int64{{0, 1}})),
		"a padding has 0":        errorOf(batch.Pad(weft.PadEdge, nil, nil, nil)),
		"a size has 1":           errorOf(batch.Resize(nil, []int64{2, 2}, []int64{2})),
		"a StdDev has 0":         errorOf(batch.Normalize(weft.Statistics{Mean: one})),
		"a Mean has 0":           errorOf(batch.Normalize(weft.Statistics{Mean: one, StdDev: one}, weft.Statistics{})),
		"batch_normalize":        errorOf(batch.Normalize()),
		"batch_stack":            errorOf(batch.Stack("")),
		"sample 1":               errorOf(weft.NewBatch(x, "HWC", ramp(x, 1, 1, 1), nil)),
	} {
		expectError(t, err, weft.ErrInvalidArgument, want)
	}
}
