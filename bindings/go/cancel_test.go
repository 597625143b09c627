package weft_test

import (
	"context"
	"testing"
	"time"

	"weft.invalid/weft"
)

// power multiplies a square matrix by itself many times: at once if it is small, and for many
// seconds if it is large.
func power(t *testing.T, x *weft.Context) (model *weft.Model, small, large *weft.Tensor) {
	s := newScope(t, x)
	matrix := s.Input("matrix", weft.F32, []int64{1, 1}, "n", "n")
	product := matrix
	for i := 0; i < 1000; i++ {
		product = s.MatMul(product, matrix)
	}
	return closing(t, must(s.Compile(nil, product))), floats(x, []float32{-1}, 1, 1),
		closing(t, must(weft.Zeros(x, weft.F32, 1024, 1024)))
}

func TestCancellingOneRunLeavesTheOthers(t *testing.T) {
	compiled := make(chan string, 2)
	x := closing(t, must(weft.NewContext(&weft.ContextOptions{Log: func(note string) { compiled <- note }})))
	model, small, large := power(t, x)
	ctx, cancel := context.WithCancel(background)
	ended := make(chan error)
	go func() { ended <- errorOf(model.Run(ctx, large)) }()
	<-compiled
	expectText(t, must(model.Run(background, small))[0], "f32[1,1] {{-1}}")
	cancel()
	expectText(t, must(model.Run(background, small))[0], "f32[1,1] {{-1}}")
	err := <-ended
	expectError(t, err, context.Canceled)
	expectError(t, err, weft.ErrCancelled)
	// This takes the session that was cancelled.
	expectText(t, must(model.Run(background, small))[0], "f32[1,1] {{-1}}")
	expectError(t, errorOf(model.Run(ctx, small)), context.Canceled)
}

func TestADeadlineStopsASession(t *testing.T) {
	x := newCPU(t)
	model, small, large := power(t, x)
	session := closing(t, must(weft.NewSession(model)))
	check(session.Prepare(background, large))
	into := []*weft.Tensor{closing(t, must(weft.Zeros(x, weft.F32, large.Shape()...)))}
	for _, run := range []func(context.Context) error{
		func(ctx context.Context) error { return errorOf(session.Run(ctx, large)) },
		func(ctx context.Context) error { return session.RunInto(ctx, []*weft.Tensor{large}, into) },
	} {
		ctx, cancel := context.WithTimeout(background, 20*time.Millisecond)
		expectError(t, run(ctx), context.DeadlineExceeded)
		expectError(t, session.Prepare(ctx, small), context.DeadlineExceeded)
		cancel()
	}
	expectText(t, must(session.Run(background, small))[0], "f32[1,1] {{-1}}")
}

func TestRunSelectedLeavesOutputsOut(t *testing.T) {
	x := newCPU(t)
	session := closing(t, must(weft.NewSession(accumulator(x))))
	inputs := []*weft.Tensor{floats(x, []float32{1}, 1), nil}
	check(session.Tie(1, 1, floats(x, []float32{0}, 1)))
	if outputs := must(session.RunSelected(background, inputs)); len(outputs) != 0 {
		t.Errorf("got %d outputs, want none", len(outputs))
	}
	expectText(t, must(session.RunSelected(background, inputs, 1))[0], "f32[1] {2}")
}

// Whenever the cancellation lands, the run counts as done exactly if it changed the state, and the
// next run does not feel it.
func TestCancellationRacingWithTheEndOfARun(t *testing.T) {
	x := newCPU(t)
	session, one := closing(t, must(weft.NewSession(accumulator(x)))), ramp(x, 1)
	check(session.Tie(1, 1, floats(x, []float32{0}, 1)))
	var done float32
	for round := 0; round < 2000; round++ {
		ctx, cancel := context.WithCancel(background)
		go cancel()
		if err := errorOf(session.Run(ctx, one, nil)); err == nil {
			done++
		} else {
			expectError(t, err, context.Canceled)
		}
		done++
		if sum := must(weft.At[float32](must(session.Run(background, one, nil))[1], 0)); sum != done {
			t.Fatalf("%v runs succeeded, but the state is %v", done, sum)
		}
	}
}
