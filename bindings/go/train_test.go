package weft_test

import (
	"math"
	"path/filepath"
	"testing"

	"weft.invalid/weft"
)

func TestVariables(t *testing.T) {
	x := newCPU(t)
	v, path := closing(t, must(weft.NewVariables(x, 1))), filepath.Join(t.TempDir(), "v.safetensors")
	check(v.Add("a", ramp(x, 2), true))
	check(v.Add("b", ramp(x, 1), true))
	check(v.SetTrainable("b*", false))
	list := must(v.List())
	expect(t, list[len(list)-2:], []weft.VariableInfo{{Name: "a", Trainable: true}, {Name: "b"}})
	check(v.Save(path))
	check(v.Set("a", floats(x, []float32{7, 8}, 2)))
	expectText(t, must(v.Get("a")), "f32[2] {7, 8}")
	check(v.Load(path))
	expectText(t, must(v.Get("a")), "f32[2] {1, 2}")
	expectError(t, errorOf(v.Get("c")), weft.ErrInvalidArgument)
}

func TestGradientsAndAssignments(test *testing.T) {
	t, s := newOpTest(test)
	t.near(s.CrossEntropy(floats(t.x, []float32{0, 0}, 1, 2), weft.Constant(s, []int64{1}, 1)), math.Ln2)
	t.near(s.SquaredError(t.vector(1, 2), t.vector(4, 1)), 5)
	v := must(weft.NewVariables(t.x, 1))
	w, in := s.Parameter(v, "w", []int64{1}, weft.InitConstant, 3), s.Input("x", weft.F32, []int64{1})
	gradients := s.Gradients(s.Mul(s.Mul(w, in), s.StopGradient(w)), w, in)
	s.Assign(v, "w", gradients[0])
	outputs := must(must(s.Compile(nil, gradients[1], s.Variable(v, "w"))).Run(background, t.vector(5)))
	t.near(outputs[0], 9)
	t.near(outputs[1], 15)
	t.near(must(v.Get("w")), 15)
	s.Assign(v, "absent", w)
	expectError(test, s.Err(), weft.ErrInvalidArgument, "absent")
	expect(test, s.Gradients(w, w, in), []*weft.Tensor{nil, nil})
}

// Two steps from w = 1 at a rate of 0.1, on the loss w * x with x = 2 and then 4.
func TestOptimizerOptions(test *testing.T) {
	half := weft.Ptr(0.5)
	for _, c := range []struct {
		options *weft.OptimizerOptions
		want    float64
	}{
		{nil, 1 - 0.2 - 0.58},
		{&weft.OptimizerOptions{Momentum: weft.Ptr(0.0), WeightDecay: 1}, 1 - 0.3 - 0.47},
		{&weft.OptimizerOptions{Momentum: half, ClipNorm: 3}, 1 - 0.2 - 0.4},
		{&weft.OptimizerOptions{Optimizer: weft.AdamW, Beta1: half, Beta2: weft.Ptr(0.0), Epsilon: weft.Ptr(1.0)},
			1 - 0.1*2/3 - 0.1*(2.5/0.75)/5},
	} {
		t, s := newOpTest(test)
		v := must(weft.NewVariables(t.x, 1))
		loss := s.Mul(s.Parameter(v, "w", nil, weft.InitConstant, 1), s.Input("x", weft.F32, nil))
		s.Minimize(v, loss, s.Scalar(weft.F32, 0.1), c.options)
		step := must(s.Compile(nil, loss))
		must(step.Run(background, floats(t.x, []float32{2})))
		must(step.Run(background, floats(t.x, []float32{4})))
		t.near(must(v.Get("w")), c.want)
	}
}

func TestBatchNormLayer(test *testing.T) {
	t, s := newOpTest(test)
	v := must(weft.NewVariables(t.x, 1))
	options := weft.BatchNormOptions{Training: true, Axis: weft.Ptr(0), Momentum: weft.Ptr[float32](0.5),
		Epsilon: weft.Ptr[float32](3)}
	y := s.BatchNormLayer(v, "norm", s.Input("x", weft.F32, []int64{1, 2}), &options)
	t.near(must(must(s.Compile(nil, y)).Run(background, ramp(t.x, 1, 2)))[0], -0.5/math.Sqrt(3.25), 0.5/math.Sqrt(3.25))
	t.near(must(v.Get("norm.mean")), 0.75)
}

func TestRandomOpsFollowTheSeed(t *testing.T) {
	x := newCPU(t)
	draw := func(seed uint64) (summary []float32) {
		s, v := newScope(t, x), must(weft.NewVariables(x, seed))
		ones := s.Broadcast(s.Scalar(weft.F32, 1), 1000)
		model := must(s.Compile(nil, s.ReduceAll(weft.ReduceMin, s.RandomLike(v, ones, weft.Uniform)),
			s.ReduceAll(weft.ReduceMin, s.RandomLike(v, ones, weft.Normal)),
			s.ReduceAll(weft.ReduceMax, s.Dropout(v, ones, 0.75))))
		for _, output := range must(model.Run(background)) {
			summary = append(summary, must(weft.At[float32](output)))
		}
		return summary
	}
	got := draw(1)
	expect(t, draw(1), got)
	if got[0] < 0 || got[1] > -1 || got[2] != 4 || got[1] == draw(2)[1] {
		t.Error(got)
	}
}

func TestFineTuningALoadedModelAndSavingIt(t *testing.T) {
	x := newCPU(t)
	network, s, v := must(weft.LoadModel(x, fashionPath, nil)), newScope(t, x), must(weft.NewVariables(x, 1))
	check(v.AddWeights(network, "*"))
	scores := func() *weft.Tensor {
		return s.ApplyVariables(network, v, s.Input("images", weft.F32, []int64{1, 1, 28, 28}, "batch", "", "", ""))[0]
	}
	loss := s.CrossEntropy(scores(), weft.Constant(s, []int64{8}, 1))
	s.Minimize(v, loss, s.Scalar(weft.F32, 0.003), &weft.OptimizerOptions{Optimizer: weft.AdamW})
	step, blank := must(s.Compile(nil, loss)), must(weft.Zeros(x, weft.F32, 1, 1, 28, 28))
	for i := 0; i < 30; i++ {
		must(step.Run(background, blank)).Close()
	}
	s.Reset()
	path := filepath.Join(t.TempDir(), "tuned.onnx")
	check(must(s.Compile(nil, scores())).Save(path))

	classes := func(model *weft.Model) []int64 {
		return must(weft.Values[int64](s.ArgReduce(weft.ReduceMax, s.Apply(model, s.Concat(0, blank, blank))[0], 1, false)))
	}
	expect(t, classes(network)[0] != 8, true)
	expect(t, classes(must(weft.LoadModel(x, path, nil))), []int64{8, 8})
}
