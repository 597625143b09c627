package weft_test

import (
	"image"
	"math"
	"testing"

	"weft.invalid/weft"
)

// The library's own tests cover the arithmetic. These show that each argument reaches its place.
type opTest struct {
	*testing.T
	x *weft.Context
	s *weft.Scope
}

func newOpTest(t *testing.T) (opTest, *weft.Scope) {
	x := newCPU(t)
	s := newScope(t, x)
	return opTest{t, x, s}, s
}

func (t opTest) vector(values ...float32) *weft.Tensor {
	return floats(t.x, values, int64(len(values)))
}

// row is an NHWC image of one row and one channel.
func (t opTest) row(values ...float32) *weft.Tensor {
	return floats(t.x, values, 1, 1, int64(len(values)), 1)
}

func (t opTest) text(got *weft.Tensor, want string) {
	t.Helper()
	check(t.s.Err())
	expectText(t.T, got, want)
}

func (t opTest) near(got *weft.Tensor, want ...float64) {
	t.Helper()
	check(t.s.Err())
	values := must(weft.Values[float32](got))
	matches := len(values) == len(want)
	for i := 0; matches && i < len(want); i++ {
		matches = math.Abs(float64(values[i])-want[i]) <= 1e-5
	}
	if !matches {
		t.Errorf("got %v, want %v", values, want)
	}
}

func TestElementwiseOps(test *testing.T) {
	t, s := newOpTest(test)
	a, two := t.vector(-1, 0, 3), s.Scalar(weft.F32, 2)
	t.text(s.Unary(weft.ReLU, a), "f32[3] {0, 0, 3}")
	t.text(s.Binary(weft.Less, a, two), "bool[3] {true, true, false}")
	t.near(s.Add(a, two), 1, 2, 5)
	t.near(s.Sub(a, two), -3, -2, 1)
	t.near(s.Mul(a, two), -2, 0, 6)
	t.near(s.Div(a, two), -0.5, 0, 1.5)
	t.near(s.Where(weft.Constant(s, []bool{true, false, true}, 3), a, two), -1, 2, 3)
	t.near(s.Clamp(a, nil, two), -1, 0, 2)
	t.near(s.Clamp(a, two, nil), 2, 2, 3)
	t.near(s.LeakyReLU(a, 0.25), -0.25, 0, 3)
	t.near(s.ELU(a, 2), 2*math.Expm1(-1), 0, 3)
	t.near(s.HardSigmoid(a, 0.25, 0.5), 0.25, 0.5, 1)
	t.text(s.Cast(a, weft.U8), "u8[3] {0, 0, 3}")
}

func TestMovementOps(test *testing.T) {
	t, s := newOpTest(test)
	m := ramp(t.x, 2, 3)
	t.text(s.Reshape(m, weft.DimKeep, weft.DimInfer, 1), "f32[2,3,1] {{{1}, {2}, {3}}, {{4}, {5}, {6}}}")
	t.text(s.Transpose(m, 1, 0), "f32[3,2] {{1, 4}, {2, 5}, {3, 6}}")
	expect(test, must(s.Relayout(m, 0, 1).Layout()), []int{0, 1})
	t.text(s.Broadcast(t.vector(1, 2), 2, 2), "f32[2,2] {{1, 2}, {1, 2}}")
	t.near(s.Slice(m, weft.Range{Axis: 1, Start: 1, Stop: weft.ToEnd}), 2, 3, 5, 6)
	t.near(s.Slice(m, weft.Range{Axis: -1, Start: -1, Stop: weft.ToStart, Step: -2}, weft.Range{Stop: 1}), 3, 1)
	t.near(s.Flip(m, 0), 4, 5, 6, 1, 2, 3)
	t.near(s.Concat(1, m, ramp(t.x, 2, 1)), 1, 2, 3, 1, 4, 5, 6, 2)
	t.near(s.Gather(m, weft.Constant(s, []int32{2, 0}, 2), 1), 3, 1, 6, 4)
	t.near(s.Pad(m, [][2]int64{{-1, 0}, {0, 1}}, weft.PadConstant, s.Scalar(weft.F32, 9)), 4, 5, 6, 9)
	t.near(s.Pad(t.vector(1, 2, 3), [][2]int64{{2, 0}}, weft.PadReflect, nil), 3, 2, 1, 2, 3)
	blocks := s.SpaceToBatchND(ramp(t.x, 1, 3), []int64{2}, [][2]int64{{0, 1}})
	t.text(blocks, "f32[2,2] {{1, 3}, {2, 0}}")
	t.near(s.BatchToSpaceND(blocks, []int64{2}, [][2]int64{{1, 0}}), 2, 3, 0)
	t.near(s.BatchToSpaceND(blocks, []int64{2}, nil), 1, 2, 3, 0)
}

func TestReductionsAndProducts(test *testing.T) {
	t, s := newOpTest(test)
	m := ramp(t.x, 2, 3)
	t.text(s.Reduce(weft.ReduceSum, m, []int{1}, true), "f32[2,1] {{6}, {15}}")
	t.text(s.Reduce(weft.ReduceMax, m, []int{0}, false), "f32[3] {4, 5, 6}")
	t.near(s.Reduce(weft.ReduceSum, m, nil, false), 1, 2, 3, 4, 5, 6)
	t.near(s.ReduceAll(weft.ReduceMean, m), 3.5)
	t.text(s.ArgReduce(weft.ReduceMax, m, 1, true), "i64[2,1] {{2}, {2}}")
	logits := floats(t.x, []float32{0, float32(math.Log(3))}, 2, 1)
	t.near(s.Softmax(logits, 0), 0.25, 0.75)
	t.near(s.LogSoftmax(logits, 0), math.Log(0.25), math.Log(0.75))
	t.near(s.MatMul(m, t.vector(1, 10, 100)), 321, 654)
}

func TestConvolution(test *testing.T) {
	t, s := newOpTest(test)
	image, filter := t.row(1, 2, 3, 4, 5), floats(t.x, []float32{1, 10}, 1, 2, 1, 1)
	t.near(s.Conv2D(image, filter, t.vector(100), nil), 121, 132, 143, 154)
	t.near(s.Conv2D(image, filter, nil, &weft.ConvOptions{Padding: weft.PaddingSame, Dilations: [2]int64{1, 2}}),
		20, 31, 42, 53, 4)
	strided := &weft.ConvOptions{Padding: weft.PaddingExplicit, Pads: [4]int64{0, 0, 1, 0}, Strides: [2]int64{0, 2}}
	t.near(s.Conv2D(image, filter, nil, strided), 10, 32, 54)
	grouped := &weft.ConvOptions{DataFormat: weft.NCHW, FilterFormat: weft.OIHW, Groups: 2, DirectOnly: true}
	t.near(s.Conv2D(ramp(t.x, 1, 2, 1, 3), ramp(t.x, 2, 1, 1, 1), nil, grouped), 1, 2, 3, 8, 10, 12)
	dy := t.row(1, 2, 3)
	t.near(s.Conv2DBackpropInput(dy, filter, image.Shape(), strided), 10, 2, 20, 3, 30)
	t.near(s.Conv2DBackpropFilter(image, dy, filter.Shape(), strided), 16, 22)
	t.near(s.Conv2DBackpropBias(ramp(t.x, 1, 2, 1, 3), grouped), 6, 15)
}

func TestPooling(test *testing.T) {
	t, s := newOpTest(test)
	pairs := [2]int64{1, 2}
	image, plain := t.row(1, 5, 2), &weft.PoolOptions{Window: pairs}
	t.near(s.MaxPool(image, plain), 5, 5)
	t.near(s.MaxPool(ramp(t.x, 1, 1, 1, 3), &weft.PoolOptions{Window: pairs, Dilations: pairs, DataFormat: weft.NCHW}), 3)
	t.near(s.AvgPool(image, &weft.PoolOptions{Window: pairs, Strides: pairs, CeilMode: true}), 3, 2)
	t.near(s.AvgPool(image, &weft.PoolOptions{Window: pairs, Padding: weft.PaddingExplicit,
		Pads: [4]int64{0, 0, 1, 0}, CountIncludePad: true}), 0.5, 3, 3.5)
	t.near(s.MaxPoolGrad(image, t.row(1, 2), plain), 0, 3, 0)
	t.near(s.AvgPoolGrad(t.row(2, 4), image.Shape(), plain), 1, 3, 2)
}

func TestNormalisationAndResizing(test *testing.T) {
	t, s := newOpTest(test)
	expect(test, weft.TensorFlowLRN(), weft.LRNParameters{Axis: -1, Below: 5, Above: 5, Bias: 1, Scale: 1, Beta: 0.5})
	parameters := weft.ONNXLRN(2, 4)
	parameters.Bias, parameters.Beta = 3, 1
	t.near(s.LRN(ramp(t.x, 1, 3, 1, 1), parameters), 1.0/13, 2.0/29, 3.0/21)
	// y = x / (3 + 2 x^2), whose slope at 1 is 1 / 25.
	one := t.row(1)
	t.near(s.LRNGrad(one, s.LRN(one, parameters), t.row(50), parameters), 2)
	t.near(s.BatchNorm(ramp(t.x, 1, 2), t.vector(10), t.vector(100), t.vector(5), t.vector(3), 0, 1), 80, 85)

	line := t.vector(0, 12)
	t.near(s.Resize(line, []int64{4}, nil), 0, 3, 9, 12)
	t.near(s.Resize(line, []int64{4}, &weft.ResizeOptions{Coordinates: weft.AlignCorners}), 0, 4, 8, 12)
	t.near(s.Resize(line, []int64{4}, &weft.ResizeOptions{Interpolation: weft.Nearest}), 0, 0, 12, 12)
	// With a coefficient of 0 the cubic is 3 t^2 - 2 t^3.
	t.near(s.Resize(line, []int64{4}, &weft.ResizeOptions{Interpolation: weft.Cubic, CubicCoefficient: weft.Ptr[float32](0)}),
		0, 1.875, 10.125, 12)
	// The taps are 1/8, 3/8, 3/8 and 1/8, where plain sampling would give 0.
	wide := s.Resize(t.vector(0, 8, 0, 0, 0, 0), []int64{3}, &weft.ResizeOptions{Antialias: true})
	t.near(s.Slice(wide, weft.Range{Start: 1, Stop: 2}), 1)
}

func TestAScopeKeepsItsFirstError(test *testing.T) {
	t, s := newOpTest(test)
	pair := t.vector(1, 2)
	before := s.Add(pair, pair)
	expect(test, s.Unary(weft.Neg, s.Add(pair, t.vector(1, 2, 3))), nil)
	expect(test, s.Add(pair, pair), nil)
	expectError(test, s.Err(), weft.ErrInvalidArgument, "[2]", "[3]")
	expect(test, errorOf(s.Compile(nil, pair)), s.Err())
	expectText(test, before, "f32[2] {2, 4}")
	s.Reset()
	t.near(s.Add(pair, pair), 2, 4)
}

// C would read past these arrays, or take a cut-off number for another.
func TestArgumentsThatOnlyGoCanCheck(test *testing.T) {
	t, s := newOpTest(test)
	image, short, pairs := t.row(1, 2), []int64{1, 1, 2}, [][2]int64{{0, 0}}
	cases := map[string]func() *weft.Tensor{
		"dimNames has 1 entries, but needs 3": func() *weft.Tensor { return s.Input("x", weft.F32, short, "n") },
		"paddings has 1":                      func() *weft.Tensor { return s.SpaceToBatchND(image, short, pairs) },
		"crops has 1":                         func() *weft.Tensor { return s.BatchToSpaceND(image, short, pairs) },
		"backprop_input: inputShape has 3":    func() *weft.Tensor { return s.Conv2DBackpropInput(image, image, short, nil) },
		"filterShape has 0":                   func() *weft.Tensor { return s.Conv2DBackpropFilter(image, image, nil, nil) },
		"avg_pool_grad: inputShape has 3":     func() *weft.Tensor { return s.AvgPoolGrad(image, short, nil) },
		"NUL":                                 func() *weft.Tensor { return s.Input("x\x00y", weft.F32, nil) },
		"8 bytes":                             func() *weft.Tensor { return weft.Constant[float32](s, nil, 2) },
		"axis":                                func() *weft.Tensor { return s.Softmax(image, math.MinInt) },
	}
	for want, op := range cases {
		expect(test, op(), nil)
		expectError(test, s.Err(), weft.ErrInvalidArgument, want)
		s.Reset()
	}
}

func TestFrames(test *testing.T) {
	t, s := newOpTest(test)
	frame := s.Cast(floats(t.x, []float32{0, 0, 0, 30, 20, 10, 60, 50, 40}, 1, 3, 3), weft.U8)
	options := &weft.FrameOptions{Format: weft.PixelsBGR, Region: image.Rect(1, 0, 3, 1),
		Fit: weft.FitLetterbox, Fill: 5, ChannelsLast: true, Mean: [3]float32{1, 2, 3},
		Deviation: &[3]float32{1, 1, 2}}
	t.near(s.FrameToInput(2, 2, options, frame), 9, 18, 13.5, 39, 48, 28.5, 4, 3, 1, 4, 3, 1)
	source, target, err := weft.FramePlacement(1, 3, 2, 2, options)
	check(err)
	expect(test, source, options.Region)
	expect(test, target, image.Rect(0, 0, 2, 1))
}
