package weft_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"weft.invalid/weft"
)

func TestCallRunsAtOnceOrIsRecorded(t *testing.T) {
	x := newCPU(t)
	s := newScope(t, x)
	in, k := floats(x, []float32{1, 3, 2}, 3), weft.Constant(s, []int64{2}, 1)
	top := s.Call("TopK", 2, weft.Attributes{"axis": -1, "largest": false}, in, k)
	expectText(t, top[0], "f32[2] {1, 2}")
	expectText(t, top[1], "i64[2] {0, 2}")
	expectText(t, s.Call("Clip", 1, nil, in, nil, s.Scalar(weft.F32, 2))[0], "f32[3] {1, 2, 2}")
	seven := weft.Attributes{"value": weft.Constant(s, []uint8{7}, 1)}
	expectText(t, s.Call("ConstantOfShape", 1, seven, k)[0], "u8[2] {7, 7}")

	top = s.Call("TopK", 2, nil, s.Input("x", weft.F32, []int64{5}, "n"), k)
	expectText(t, must(must(s.Compile(nil, top[1])).Run(background, in))[0], "i64[2] {1, 2}")

	s.Reset()
	expect(t, s.Call("Relu", 2, weft.Attributes{"a": 1i}, in), []*weft.Tensor{nil, nil})
	expectError(t, s.Err(), weft.ErrInvalidArgument, `"a" cannot be a complex128`)
	s.Reset()
	s.Call("Relu", -1, nil, in)
	expectError(t, s.Err(), weft.ErrInvalidArgument, "outputCount is -1")
	s.Reset()
	s.Call("Unheard", 1, nil, in)
	expectError(t, s.Err(), weft.ErrUnsupported, "Unheard")
}

func TestAnOpRunsOnManyGoroutinesAndInLoadedModels(t *testing.T) {
	x := newCPU(t)
	check(x.RegisterOp("my.own.Scale", weft.Op{Compute: scale}))
	s := newScope(t, x)
	y := s.Call("my.own.Scale", 1, weft.Attributes{"factor": 3.0}, s.Input("x", weft.F32, []int64{2}, "n"))
	model := must(s.Compile(nil, y...))
	var group sync.WaitGroup
	for n := 0; n < 4; n++ {
		group.Add(1)
		go func(n int) {
			defer group.Done()
			got := must(weft.Values[float32](must(model.Run(background, ramp(x, int64(n))))[0]))
			expect(t, fmt.Sprint(got), fmt.Sprint([]float32{3, 6, 9}[:n]))
		}(n)
	}
	group.Wait()

	check(x.RegisterOp("Relu", weft.Op{Compute: func(*weft.OpCall) error { return errors.New("mine") }}))
	model = must(weft.LoadModel(x, fashionPath, nil))
	expectError(t, errorOf(model.Run(background, ramp(x, 1, 1, 28, 28))), weft.ErrInvalidArgument, "mine")
}

func TestAnOpGetsEveryAttributeAndDescribesItsOutputs(t *testing.T) {
	x := newCPU(t)
	var kept *weft.Array
	check(x.RegisterOp("my.All", weft.Op{
		Shape: func(call *weft.OpCall) error {
			expectError(t, errorOf(weft.Elements[float32](call.Inputs[0])), weft.ErrInvalidArgument, "Compute")
			call.Outputs[1].DType, call.Outputs[1].Shape = weft.I16, call.Attributes["shape"].([]int64)
			return nil
		},
		Compute: func(call *weft.OpCall) error {
			kept = call.Attributes["t"].(*weft.Array)
			expect(t, call.Attributes, weft.Attributes{"shape": []int64{1, 2}, "i": int64(4), "t": kept,
				"f": float32(0.5), "none": []float32{}, "s": "é", "list": []string{"a", ""}})
			expectError(t, errorOf(weft.Elements[float32](call.Inputs[1])), weft.ErrInvalidArgument, "left out")
			copy(must(weft.Elements[int16](call.Outputs[1])), must(weft.Elements[int16](kept)))
			return nil
		},
	}))
	s, in := newScope(t, x), ramp(x, 2)
	y := s.Call("my.All", 2, weft.Attributes{"shape": []int{1, 2}, "i": 4, "f": 0.5, "none": []float64{},
		"s": "é", "list": []string{"a", ""}, "t": weft.Constant(s, []int16{5, 6}, 2)}, in, nil, in)
	expectText(t, y[0], "f32[2] {0, 0}")
	expectText(t, y[1], "i16[1,2] {{5, 6}}")
	expectError(t, errorOf(weft.Elements[int16](kept)), weft.ErrInvalidArgument, "only during Compute")
	s.Call("my.All", 2, weft.Attributes{"shape": make([]int, 9)}, in)
	expectError(t, s.Err(), weft.ErrLimit, "9")
}

func TestAnOpsErrorOrPanicFailsTheCall(t *testing.T) {
	for _, c := range []struct {
		function func(*weft.OpCall) error
		code     weft.Code
		text     string
	}{
		{scale, weft.ErrInvalidArgument, "Fail: an array"},
		{func(*weft.OpCall) error { return errors.New(strings.Repeat("é", 999)) }, weft.ErrInvalidArgument, "éé"},
		{func(*weft.OpCall) error { return fmt.Errorf("mine: %w", weft.ErrIO) }, weft.ErrIO, "mine"},
		{func(*weft.OpCall) error { return weft.Code(0) }, weft.ErrInvalidArgument, "error 0"},
		{func(*weft.OpCall) error { panic("no luck") }, weft.ErrInternal, "panic: no luck"},
		{func(*weft.OpCall) error { runtime.Goexit(); return nil }, weft.ErrInternal, "exited"},
	} {
		for _, op := range []weft.Op{{Compute: c.function}, {Shape: c.function, Compute: scale}} {
			x := newCPU(t)
			check(x.RegisterOp("my.Fail", op))
			s := newScope(t, x)
			s.Call("my.Fail", 1, nil, s.Scalar(weft.I8, 1))
			expectError(t, s.Err(), c.code, c.text)
		}
	}
}

func TestAnOpIsFreedWithItsLastUser(t *testing.T) {
	x := newCPU(t)
	var freed atomic.Int32
	register := func() error {
		held := new([64]byte)
		runtime.SetFinalizer(held, func(any) { freed.Add(1) })
		return x.RegisterOp("my.Hold", weft.Op{Compute: func(*weft.OpCall) error { held[0]++; return nil }})
	}
	expectError(t, x.RegisterOp("my.Hold", weft.Op{}), weft.ErrInvalidArgument, "compute")
	check(register())
	expectError(t, register(), weft.ErrInvalidArgument, "registered already")
	s := newScope(t, x)
	x.Close()
	collectUntil(t, "the refused op is freed", func() bool { return freed.Load() == 1 })
	expectText(t, s.Call("my.Hold", 1, nil, s.Scalar(weft.I8, 1))[0], "i8[] 0")
	s.Close()
	collectUntil(t, "the op is freed", func() bool { return freed.Load() == 2 })
}
