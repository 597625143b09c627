package weft_test

import (
	"context"
	"errors"
	"io"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"weft.invalid/weft"
)

const fashionPath = "../../examples/fashion_mnist/model.onnx"

var background = context.Background()

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func closing[T io.Closer](t *testing.T, object T) T {
	t.Cleanup(func() { object.Close() })
	return object
}

func newCPU(t *testing.T) *weft.Context { return closing(t, must(weft.NewContext(nil))) }

func newScope(t *testing.T, x *weft.Context) *weft.Scope { return closing(t, must(weft.NewScope(x))) }

func floats(x *weft.Context, values []float32, shape ...int64) *weft.Tensor {
	return must(weft.NewTensor(x, values, shape...))
}

// ramp holds 1, 2, 3 and so on.
func ramp(x *weft.Context, shape ...int64) *weft.Tensor {
	t := must(weft.Zeros(x, weft.F32, shape...))
	values := make([]float32, t.ElementCount())
	for i := range values {
		values[i] = float32(i + 1)
	}
	check(weft.Write(t, values))
	return t
}

// accumulator is a model (x, sum) -> (2 * x, sum + x) on vectors of any length.
func accumulator(x *weft.Context) *weft.Model {
	s := must(weft.NewScope(x))
	defer s.Close()
	in, sum := s.Input("x", weft.F32, []int64{2}, "n"), s.Input("sum", weft.F32, []int64{2}, "n")
	options := weft.ModelOptions{OutputNames: []string{"doubled", "next"}}
	return must(s.Compile(&options, s.Add(in, in), s.Add(sum, in)))
}

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func expectText(t *testing.T, got *weft.Tensor, want string) {
	t.Helper()
	expect(t, got.String(), want)
}

func expectError(t *testing.T, err, want error, parts ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got the error %v, want %v", err, want)
		return
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q lacks %q", err, part)
		}
	}
}

func bytesInUse(x *weft.Context) uint64 { return must(x.Info()).BytesInUse }

// collectUntil collects garbage until finalisers have brought something about.
func collectUntil(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for round := 0; !holds(); round++ {
		if round == 1000 {
			t.Fatal("after many collections, still not:", what)
		}
		runtime.GC()
		time.Sleep(5 * time.Millisecond)
	}
}
