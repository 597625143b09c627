package weft_test

import (
	"math"
	"sync/atomic"
	"syscall"
	"testing"
	"unsafe"

	"weft.invalid/weft"
)

func roundTrip[T weft.Element](t *testing.T, x *weft.Context, value T, want string) {
	var zero T
	tensor := closing(t, must(weft.NewTensor(x, []T{value, zero}, 2)))
	expectText(t, tensor, want)
	expect(t, tensor.DType().Size(), int(unsafe.Sizeof(value)))
	expect(t, must(weft.At[T](tensor, 0)), value)
	check(weft.SetAt(tensor, value, 1))
	expect(t, must(weft.Values[T](tensor)), []T{value, value})
}

func TestEveryElementType(t *testing.T) {
	x := newCPU(t)
	roundTrip[float32](t, x, 1.5, "f32[2] {1.5, 0}")
	roundTrip[float64](t, x, 0.1, "f64[2] {0.1, 0}")
	roundTrip[weft.Float16](t, x, 0x3e00, "f16[2] {1.5, 0}")
	roundTrip[weft.BFloat16](t, x, 0x3fc0, "bf16[2] {1.5, 0}")
	roundTrip[int8](t, x, -128, "i8[2] {-128, 0}")
	roundTrip[uint8](t, x, 255, "u8[2] {255, 0}")
	roundTrip[int16](t, x, -300, "i16[2] {-300, 0}")
	roundTrip[uint16](t, x, 65535, "u16[2] {65535, 0}")
	roundTrip[int32](t, x, -70000, "i32[2] {-70000, 0}")
	roundTrip[uint32](t, x, 1<<31, "u32[2] {2147483648, 0}")
	roundTrip[int64](t, x, -1<<40, "i64[2] {-1099511627776, 0}")
	roundTrip[uint64](t, x, 1<<63, "u64[2] {9223372036854775808, 0}")
	roundTrip(t, x, true, "bool[2] {true, false}")
	expect(t, weft.BF16.String()+weft.DType(99).String(), "bf16DType(99)")
}

func TestPropertiesAndLayout(t *testing.T) {
	x := newCPU(t)
	values := []float32{1, 2, 3, 4, 5, 6}
	columns := must(weft.NewTensorWithLayout(x, values, []int64{2, 3}, []int{0, 1}))
	values[0] = 9
	expect(t, []any{columns.Rank(), columns.Shape(), columns.ElementCount(), columns.ByteSize()},
		[]any{2, []int64{2, 3}, int64(6), int64(24)})
	expect(t, []bool{columns.IsWritable(), columns.IsSymbolic()}, []bool{true, false})
	expect(t, must(columns.Layout()), []int{0, 1})
	rows := ramp(x, 2, 3)
	expect(t, must(columns.Equal(rows)) && !must(columns.Equal(ramp(x, 3, 2))), true)
	expect(t, must(columns.Hash()), must(rows.Hash()))
	expect(t, must(columns.Hash()) != must(ramp(x, 3, 2).Hash()), true)
	check(weft.Edit(columns, func(memory []float32, strides []int) {
		expect(t, memory, []float32{1, 4, 2, 5, 3, 6})
		expect(t, strides, []int{1, 2})
		memory[1] = -4
	}))
	check(weft.Read(columns, values))
	expect(t, values, []float32{1, 2, 3, -4, 5, 6})
}

func TestScalarsAndEmptyTensors(t *testing.T) {
	x := newCPU(t)
	scalar, empty := floats(x, []float32{7}), floats(x, nil, 3, 0)
	expect(t, scalar.Shape(), []int64{})
	expect(t, must(weft.At[float32](scalar)), 7)
	expect(t, must(weft.Values[float32](empty)), []float32{})
	check(weft.View(scalar, func(values []float32, _ []int) { expect(t, values, []float32{7}) }))
	check(weft.View(empty, func(values []float32, _ []int) { expect(t, len(values), 0) }))
}

func TestRawBytes(t *testing.T) {
	x := newCPU(t)
	tensor := must(weft.NewTensorFromBytes(x, weft.I16, []byte{1, 1, 255, 255}, 2))
	expectText(t, tensor, "i16[2] {257, -1}")
	check(tensor.WriteBytes([]byte{5, 6, 7, 8}))
	data := make([]byte, 4)
	check(tensor.ReadBytes(data))
	expect(t, data, []byte{5, 6, 7, 8})

	flags := must(weft.NewTensorFromBytes(x, weft.Bool, []byte{0, 1, 2, 255}, 4))
	check(flags.ReadBytes(data))
	expect(t, data, []byte{0, 1, 1, 1})
	check(flags.WriteBytes([]byte{128, 0, 7, 0}))
	check(flags.ReadBytes(data))
	expect(t, data, []byte{1, 0, 1, 0})

	// dims: 2, data_type: UINT8, name: "v", raw_data: 3 4
	parsed, name, err := weft.ParseONNXTensor(x, []byte{0x08, 2, 0x10, 2, 0x42, 1, 'v', 0x4a, 2, 3, 4})
	check(err)
	expect(t, name+" "+parsed.String(), "v u8[2] {3, 4}")
}

func TestBadTensorArguments(t *testing.T) {
	x := newCPU(t)
	s := newScope(t, x)
	pair := ramp(x, 2)
	result, symbolic := s.Add(pair, pair), s.Input("x", weft.F32, []int64{1 << 40})
	for want, err := range map[string]error{
		"8 bytes":                errorOf(weft.NewTensor(x, []float32{}, 2)), // not zeros
		"12 bytes":               errorOf(weft.NewTensor(x, []float32{1, 2}, 3)),
		"minorToMajor has 1":     errorOf(weft.NewTensorWithLayout(x, []int8{1}, []int64{1, 1}, []int{0})),
		"the values are i32":     errorOf(weft.Values[int32](pair)),
		"the values are u32":     weft.Write(pair, []uint32{1, 2}),
		"the values are u8":      weft.Read(pair, make([]uint8, 8)),
		"the values are f64":     weft.View(pair, func([]float64, []int) {}),
		"the function is nil":    weft.View[float32](pair, nil),
		"tensor_read":            weft.Read(pair, make([]float32, 1)),
		"tensor_write":           weft.Write(result, []float32{1, 2}),
		"tensor_map":             weft.Edit(result, func([]float32, []int) {}),
		"out of range for shape": errorOf(weft.At[float32](pair, 2)),
		"symbolic":               errorOf(weft.Values[float32](symbolic)),
	} {
		expectError(t, err, weft.ErrInvalidArgument, want)
	}
	expectText(t, symbolic, "symbolic f32[1099511627776]")
	expect(t, result.IsWritable(), false)
}

// cgo checks the whole object that an untyped pointer leads into, unless it is shown the slice.
func TestSlicesOfStructsThatHoldPointers(t *testing.T) {
	x := newCPU(t)
	request := &struct {
		next   *int
		values [2]float32
		bytes  [8]byte
		shape  [1]int64
	}{next: new(int), values: [2]float32{1, 2}, shape: [1]int64{2}}
	tensor := floats(x, request.values[:], request.shape[:]...)
	check(weft.Write(tensor, request.values[:]))
	check(weft.Read(tensor, request.values[:]))
	check(tensor.ReadBytes(request.bytes[:]))
	check(tensor.WriteBytes(request.bytes[:]))
	expectText(t, weft.Constant(newScope(t, x), request.values[:], 2), "f32[2] {1, 2}")
	expectError(t, errorOf(weft.LoadModelBytes(x, request.bytes[:], nil)), weft.ErrInvalidModel)
	_, _, err := weft.ParseONNXTensor(x, request.bytes[:])
	expectError(t, err, weft.ErrInvalidModel)
}

func TestAPanicInViewReachesTheCallerAndFreesTheTensor(t *testing.T) {
	x := newCPU(t)
	tensor := ramp(x, 1000)
	defer func() {
		expect(t, recover(), "mine")
		expect(t, bytesInUse(x), 0)
	}()
	weft.View(tensor, func(values []float32, _ []int) {
		tensor.Close()
		expect(t, bytesInUse(x) > 0 && values[999] == 1000, true)
		panic("mine")
	})
}

func foreignMemory(t *testing.T, length int) []byte {
	memory := must(syscall.Mmap(-1, 0, length, syscall.PROT_READ|syscall.PROT_WRITE,
		syscall.MAP_PRIVATE|syscall.MAP_ANON))
	t.Cleanup(func() { syscall.Munmap(memory) })
	return memory
}

func TestWrapReadsAfreshAndReleasesOnce(t *testing.T) {
	x := newCPU(t)
	memory := unsafe.Slice((*int16)(unsafe.Pointer(&foreignMemory(t, 10)[0])), 5)
	var releases atomic.Int32
	options := weft.WrapOptions{ReadOnly: true, Strides: []int{3, 1}, Release: func() { releases.Add(1) }}
	expectError(t, errorOf(weft.Wrap(x, memory[:4], []int64{2, 2}, &options)), weft.ErrInvalidArgument)
	tensor := must(weft.Wrap(x, memory, []int64{2, 2}, &options))
	copy(memory, []int16{1, 2, 0, 3, 4})
	expectText(t, tensor, "i16[2,2] {{1, 2}, {3, 4}}")
	check(weft.View(tensor, func(values []int16, _ []int) { expect(t, values, memory) }))
	expect(t, tensor.IsWritable(), false)
	kept := must(tensor.Retain())
	tensor.Close()
	expect(t, releases.Load(), 0)
	kept.Close()
	expect(t, releases.Load(), 1)

	check(weft.SetAt[int16](must(weft.Wrap(x, memory, []int64{5}, nil)), 9, 2))
	expect(t, memory[2], 9)
	for _, strides := range [][]int{{1}, {-1, 1}, {math.MinInt + 1, 1}} {
		expectError(t, errorOf(weft.Wrap(x, memory, []int64{2, 1}, &weft.WrapOptions{Strides: strides})),
			weft.ErrInvalidArgument, "trides")
	}
}

func TestWrapRefusesGoMemory(t *testing.T) {
	x := newCPU(t)
	var local [4]float32
	for _, memory := range [][]float32{make([]float32, 4), local[:]} {
		expectError(t, errorOf(weft.Wrap(x, memory, []int64{4}, nil)), weft.ErrInvalidArgument, "Go's")
	}
}
