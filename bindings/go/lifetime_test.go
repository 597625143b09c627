package weft_test

import (
	"context"
	"errors"
	"io"
	"reflect"
	"runtime"
	"sync"
	"testing"
	"time"

	"weft.invalid/weft"
)

// inBackground repeats a function until the returned one is called.
func inBackground(function func()) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for {
			select {
			case <-stopped:
				return
			default:
				function()
			}
		}
	}()
	return func() { stopped <- struct{}{} }
}

func TestTemporariesSurviveForcedCollection(t *testing.T) {
	// The log collects in the middle of each run, and gives the finalisers time.
	x := closing(t, must(weft.NewContext(&weft.ContextOptions{Log: func(string) {
		runtime.GC()
		time.Sleep(time.Millisecond)
	}})))
	const length, rounds = 100000, 200
	ones := make([]float32, length)
	for i := range ones {
		ones[i] = 1
	}
	defer inBackground(runtime.GC)()
	sum := must(weft.Zeros(x, weft.F32, length))
	// Nothing is closed, and nothing but the call itself uses the scope, the model or an operand.
	for round := 0; round < rounds; round += 2 {
		sum = must(weft.NewScope(x)).Add(sum, floats(x, ones, length))
		sum = must(accumulator(x).Run(background, floats(x, ones, length), sum))[1]
	}
	for i, value := range must(weft.Values[float32](sum)) {
		if value != rounds {
			t.Fatalf("element %d is %v", i, value)
		}
	}
}

// oneOfEach makes an object of every kind. Each keeps some of the context's memory in use.
func oneOfEach(x *weft.Context) []io.Closer {
	tensor := ramp(x, 4, 4, 1)
	scope := must(weft.NewScope(x))
	model := must(scope.Compile(nil, scope.Add(scope.Input("x", weft.F32, []int64{1}), tensor)))
	input := ramp(x, 1)
	defer input.Close()
	must(model.Run(background, input)).Close()
	session := must(weft.NewSession(model))
	check(session.Prepare(background, input))
	variables := must(weft.NewVariables(x, 0))
	check(variables.Add("v", tensor, true))
	return []io.Closer{tensor, scope, model, session, variables, must(weft.NewBatch(x, "", tensor))}
}

func TestCloseFreesAtOnceAndFinalisersLater(t *testing.T) {
	x := newCPU(t)
	objects := oneOfEach(x)
	for _, object := range objects {
		expect(t, bytesInUse(x) > 0, true)
		expect(t, []error{object.Close(), object.Close()}, []error{nil, nil})
	}
	expect(t, bytesInUse(x), 0)
	runtime.KeepAlive(objects)

	oneOfEach(x)
	collectUntil(t, "forgotten objects are freed", func() bool { return bytesInUse(x) == 0 })
}

func TestClosingInAnyOrder(t *testing.T) {
	for _, order := range [][3]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		log, _, isCollected := watchedLog()
		x := must(weft.NewContext(&weft.ContextOptions{Log: log}))
		model, input := accumulator(x), ramp(x, 2)
		outputs := must(model.Run(background, input, input))
		objects := []io.Closer{x, model, input}
		for _, next := range order {
			objects[next].Close()
			expectText(t, outputs[0], "f32[2] {2, 4}")
		}
		outputs.Close()
		collectUntil(t, "the context is gone", isCollected)
		runtime.KeepAlive(objects)
	}
}

func TestResetClosesResultsButNotThoseRetained(t *testing.T) {
	x := newCPU(t)
	s, input := newScope(t, x), closing(t, ramp(x, 2))
	before := bytesInUse(x)
	result := s.Add(input, input)
	kept := must(result.Retain())
	s.Reset()
	expectError(t, errorOf(weft.Values[float32](result)), weft.ErrClosed)
	expectText(t, kept, "f32[2] {2, 4}")
	kept.Close()
	expect(t, bytesInUse(x), before)
}

// callEveryMethod passes `arguments` where their types fit, and zero values elsewhere.
func callEveryMethod(object any, arguments []any, visit func(method reflect.Method, results []reflect.Value)) {
	value := reflect.ValueOf(object)
	for i := 0; i < value.NumMethod(); i++ {
		method := value.Type().Method(i)
		if method.Name == "Close" {
			continue
		}
		in := []reflect.Value{value}
		for j := 1; j < method.Type.NumIn(); j++ {
			in = append(in, argumentOfType(method.Type.In(j), arguments))
		}
		if method.Type.IsVariadic() {
			visit(method, method.Func.CallSlice(in))
		} else {
			visit(method, method.Func.Call(in))
		}
	}
}

func argumentOfType(wanted reflect.Type, arguments []any) reflect.Value {
	for _, argument := range arguments {
		if reflect.TypeOf(argument).AssignableTo(wanted) {
			return reflect.ValueOf(argument)
		}
	}
	return reflect.Zero(wanted)
}

// lastError returns false for a method without an error.
func lastError(method reflect.Method, results []reflect.Value) (error, bool) {
	last := len(results) - 1
	if last < 0 || method.Type.Out(last) != reflect.TypeOf(new(error)).Elem() {
		return nil, false
	}
	err, _ := results[last].Interface().(error)
	return err, true
}

func TestEveryMethodOfAClosedOrAbsentObjectFails(t *testing.T) {
	x := must(weft.NewContext(nil))
	for _, object := range append(oneOfEach(x), x) {
		object.Close()
		kind := reflect.TypeOf(object)
		for receiver, want := range map[any]error{
			object:                               weft.ErrClosed,
			reflect.Zero(kind).Interface():       weft.ErrInvalidArgument,
			reflect.New(kind.Elem()).Interface(): weft.ErrInvalidArgument,
		} {
			callEveryMethod(receiver, []any{background}, func(method reflect.Method, results []reflect.Value) {
				if err, has := lastError(method, results); has && !errors.Is(err, want) {
					t.Errorf("%v.%s gave %v", kind, method.Name, err)
				}
			})
			expect(t, receiver.(io.Closer).Close(), nil)
		}
	}
}

func TestEveryMethodRefusesAClosedTensor(t *testing.T) {
	x := newCPU(t)
	closed := ramp(x, 1)
	closed.Close()
	objects := oneOfEach(x)
	arguments := []any{background, closed, []*weft.Tensor{closed}, objects[2], objects[4]}
	refusals := 0
	for _, object := range objects {
		callEveryMethod(object, arguments, func(method reflect.Method, results []reflect.Value) {
			err, _ := lastError(method, results)
			if s, isScope := object.(*weft.Scope); isScope {
				if err == nil {
					err = s.Err()
				}
				s.Reset()
			}
			for j := 1; j < method.Type.NumIn(); j++ {
				if in := method.Type.In(j); in == reflect.TypeOf(closed) || in == reflect.TypeOf(arguments[2]) {
					if refusals++; !errors.Is(err, weft.ErrClosed) {
						t.Errorf("%T.%s gave %v", object, method.Name, err)
					}
					return
				}
			}
		})
	}
	expect(t, refusals > 50, true)
}

func TestCloseDuringARunWaitsForNothingAndFreesAfterIt(t *testing.T) {
	inside, proceed := make(chan struct{}), make(chan struct{})
	x := closing(t, must(weft.NewContext(&weft.ContextOptions{Log: func(string) {
		inside <- struct{}{}
		<-proceed
	}})))
	type runner interface {
		io.Closer
		Run(context.Context, ...*weft.Tensor) (weft.Tensors, error)
	}
	model := accumulator(x)
	session := must(weft.NewSession(model))
	model.Close()
	for _, target := range []runner{accumulator(x), session} {
		input := ramp(x, 2)
		go func(target runner) {
			<-inside
			target.Close()
			input.Close()
			proceed <- struct{}{}
		}(target)
		outputs := must(target.Run(background, input, input))
		expectText(t, outputs[1], "f32[2] {2, 4}")
		outputs.Close()
	}
	expect(t, bytesInUse(x), 0)
}

func TestEverythingIsSharedAndClosedAtOnce(t *testing.T) {
	x := newCPU(t)
	for round := 0; round < 30; round++ {
		input, model, s := ramp(x, 3), accumulator(x), must(weft.NewScope(x))
		session := must(weft.NewSession(model))
		verify := func(outputs weft.Tensors, err error) error {
			defer outputs.Close()
			if err != nil {
				return err
			}
			values, err := weft.Values[float32](outputs[0])
			if err == nil {
				expect(t, values, []float32{2, 4, 6})
			}
			return err
		}
		uses := []func() error{
			func() error { return verify(model.Run(background, input, input)) },
			func() error { return verify(session.Run(background, input, input)) },
			func() error { return verify(weft.Tensors{s.Add(input, input)}, s.Err()) },
		}
		var started, ended sync.WaitGroup
		for _, use := range append(uses, uses...) {
			started.Add(1)
			ended.Add(1)
			go func(use func() error) {
				defer ended.Done()
				err := use()
				started.Done()
				for i := 0; err == nil && i < 1000; i++ {
					err = use()
				}
				if err != nil {
					expectError(t, err, weft.ErrClosed)
				}
			}(use)
		}
		started.Wait()
		objects := []io.Closer{input, model, s, session}
		for i := range objects {
			objects[(round+i)%len(objects)].Close()
		}
		ended.Wait()
		expect(t, bytesInUse(x), 0)
	}
}
