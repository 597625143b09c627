package weft_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"syscall"

	"weft.invalid/weft"
)

// The examples leave the handling of errors to must and check, which panic.

func Example() {
	cpu, err := weft.NewContext(nil)
	if err != nil {
		log.Fatal(err)
	}
	defer cpu.Close()
	model, err := weft.LoadModel(cpu, "../../examples/fashion_mnist/model.onnx", nil)
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	images, err := weft.NewTensor(cpu, make([]float32, 2*28*28), 2, 1, 28, 28)
	if err != nil {
		log.Fatal(err)
	}
	defer images.Close()
	outputs, err := model.Run(context.Background(), images)
	if err != nil {
		log.Fatal(err)
	}
	defer outputs.Close()
	fmt.Println(model.Outputs()[0].Name, outputs[0].DType(), outputs[0].Shape())
	// Output: scores f32 [2 10]
}

func ExampleScope() {
	cpu := must(weft.NewContext(nil))
	defer cpu.Close()
	s := must(weft.NewScope(cpu))
	defer s.Close()

	x := weft.Constant(s, []float32{1, -2, 3, -4}, 2, 2)
	y := s.Unary(weft.ReLU, s.MatMul(x, x))
	if err := s.Err(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(y)
	// Output: f32[2,2] {{0, 6}, {0, 10}}
}

func scale(call *weft.OpCall) error {
	x, err := weft.Elements[float32](call.Inputs[0])
	if err != nil {
		return err
	}
	y := must(weft.Elements[float32](call.Outputs[0]))
	factor := call.Attributes["factor"].(float32)
	for i := range x {
		y[i] = factor * x[i]
	}
	return nil
}

func ExampleContext_RegisterOp() {
	cpu := must(weft.NewContext(nil))
	defer cpu.Close()
	s := must(weft.NewScope(cpu))
	defer s.Close()

	check(cpu.RegisterOp("com.example.Scale", weft.Op{Compute: scale}))
	x := weft.Constant(s, []float32{1, 3, 2}, 3)
	scaled := s.Call("com.example.Scale", 1, weft.Attributes{"factor": 10.0}, x)[0]
	top := s.Call("TopK", 2, weft.Attributes{"axis": -1}, scaled, weft.Constant(s, []int64{2}, 1))
	check(s.Err())
	fmt.Println(top[0], top[1])
	// Output: f32[2] {30, 20} i64[2] {1, 2}
}

func ExampleSession_TieCache() {
	ctx := context.Background()
	cpu := must(weft.NewContext(nil))
	defer cpu.Close()
	model := decoder(cpu)
	defer model.Close()

	session := must(weft.NewSession(model))
	defer session.Close()
	check(session.TieCache())
	inputs := make([]*weft.Tensor, len(model.Inputs()))
	ids, logits := must(model.FindInput("input_ids")), must(model.FindOutput("logits"))
	for _, tokens := range [][]int64{{10, 20}, {100}} {
		inputs[ids] = must(weft.NewTensor(cpu, tokens, 1, int64(len(tokens))))
		outputs := must(session.RunSelected(ctx, inputs, logits))
		fmt.Println(outputs[0])
		outputs.Close()
		inputs[ids].Close()
	}
	// Output:
	// f32[1,2,1] {{{10}, {21}}}
	// f32[1,1,1] {{{132}}}
}

func ExampleScope_Minimize() {
	ctx := context.Background()
	cpu := must(weft.NewContext(nil))
	defer cpu.Close()
	s, variables := must(weft.NewScope(cpu)), must(weft.NewVariables(cpu, 1))
	defer s.Close()
	defer variables.Close()
	xs, ys := weft.Constant(s, []float32{1, 2, 3}, 3), weft.Constant(s, []float32{3, 6, 9}, 3)

	x := s.Input("x", weft.F32, []int64{1}, "batch")
	y := s.Input("y", weft.F32, []int64{1}, "batch")
	slope := s.Parameter(variables, "slope", nil, weft.InitConstant, 0)
	loss := s.SquaredError(s.Mul(slope, x), y)
	s.Minimize(variables, loss, s.Scalar(weft.F32, 0.02), &weft.OptimizerOptions{Optimizer: weft.SGD})
	step, err := s.Compile(nil, loss)
	if err != nil {
		log.Fatal(err)
	}
	defer step.Close()
	for i := 0; i < 200; i++ {
		outputs, err := step.Run(ctx, xs, ys)
		if err != nil {
			log.Fatal(err)
		}
		outputs.Close()
	}

	learned := must(variables.Get("slope"))
	defer learned.Close()
	fmt.Printf("%.2f\n", must(weft.At[float32](learned)))
	// Output: 3.00
}

func ExampleModel_Run_cancellation() {
	cpu := must(weft.NewContext(nil))
	defer cpu.Close()
	model := must(weft.LoadModel(cpu, "../../examples/fashion_mnist/model.onnx", nil))
	defer model.Close()
	image := must(weft.Zeros(cpu, weft.F32, 1, 1, 28, 28))
	defer image.Close()

	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_, err := model.Run(ctx, image)
	fmt.Println(errors.Is(err, context.Canceled), errors.Is(err, weft.ErrCancelled))
	// Output: true true
}

func ExampleSession_Tie() {
	cpu := must(weft.NewContext(nil))
	defer cpu.Close()
	s := must(weft.NewScope(cpu))
	defer s.Close()
	model := must(s.Compile(nil, s.Add(s.Input("x", weft.I32, nil), s.Input("sum", weft.I32, nil))))
	defer model.Close()
	session := must(weft.NewSession(model))
	defer session.Close()
	x, sum := must(weft.Zeros(cpu, weft.I32)), must(weft.Zeros(cpu, weft.I32))
	defer weft.Tensors{x, sum}.Close()

	check(session.Tie(0, 1, sum))
	for i := int32(1); i <= 4; i++ {
		check(weft.SetAt(x, i))
		check(session.RunInto(context.Background(), []*weft.Tensor{x, nil}, []*weft.Tensor{sum}))
	}
	fmt.Println(must(weft.At[int32](sum)))
	// Output: 10
}

func ExampleBatch_Flip() {
	cpu := must(weft.NewContext(nil))
	defer cpu.Close()
	images := weft.Tensors{
		must(weft.NewTensor(cpu, []uint8{1, 2}, 1, 1, 2)),
		must(weft.NewTensor(cpu, []uint8{1, 2, 3, 4, 5, 6}, 1, 2, 3)),
	}
	defer images.Close()
	batch := must(weft.NewBatch(cpu, "CHW", images...))
	defer batch.Close()

	flipped := must(batch.Flip(weft.Flips{Horizontal: true}, weft.Flips{Vertical: true}))
	defer flipped.Close()
	for i := 0; i < flipped.Len(); i++ {
		sample := must(flipped.Sample(i))
		fmt.Println(sample)
		sample.Close()
	}
	// Output:
	// u8[1,1,2] {{{2, 1}}}
	// u8[1,2,3] {{{4, 5, 6}, {1, 2, 3}}}
}

func ExampleWrap() {
	cpu := must(weft.NewContext(nil))
	defer cpu.Close()
	memory := must(syscall.Mmap(-1, 0, 8, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON))

	// Two rows of three pixels, which start four bytes apart.
	options := weft.WrapOptions{Strides: []int{4, 1}, Release: func() { syscall.Munmap(memory) }}
	frame := must(weft.Wrap(cpu, memory, []int64{2, 3}, &options))
	defer frame.Close()
	copy(memory, []byte{1, 2, 3, 0, 4, 5, 6, 0})
	fmt.Println(frame)
	// Output: u8[2,3] {{1, 2, 3}, {4, 5, 6}}
}

func ExampleError() {
	cpu := must(weft.NewContext(nil))
	defer cpu.Close()
	_, err := weft.LoadModel(cpu, "absent.onnx", nil)
	var failure *weft.Error
	fmt.Println(errors.Is(err, weft.ErrIO), errors.As(err, &failure) && failure.Code == weft.ErrIO)
	// Output: true true
}
