package weft_test

import (
	_ "embed"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"weft.invalid/weft"
)

func TestALoadedModelDescribesItself(t *testing.T) {
	model := closing(t, must(weft.LoadModel(newCPU(t), fashionPath, nil)))
	expect(t, model.Inputs(), []weft.ValueInfo{{Name: "images", DType: weft.F32,
		Shape: []int64{-1, 1, 28, 28}, DimNames: []string{"batch", "", "", ""}}})
	expect(t, model.Outputs()[0].Name, "scores")
	expect(t, strings.HasPrefix(model.Metadata()["producer"], "weft"), true)
	expectError(t, errorOf(model.FindInput("pixels")), weft.ErrInvalidArgument, "images")
}

func TestAModelKeepsNoneOfItsBuffer(t *testing.T) {
	x := newCPU(t)
	data, image := must(os.ReadFile(fashionPath)), ramp(x, 1, 1, 28, 28)
	model := must(weft.LoadModelBytes(x, data, &weft.ModelOptions{OutputNames: []string{"images", "scores"}}))
	copy(data, make([]byte, len(data)))
	want := must(must(weft.LoadModel(x, fashionPath, nil)).Run(background, image))
	got := must(model.Run(background, image))
	expect(t, must(got[0].Equal(image)) && must(got[1].Equal(want[0])), true)
}

func TestAModelListsItsValuesAndNeeds(t *testing.T) {
	model := closing(t, must(weft.LoadModel(newCPU(t), fashionPath, nil)))
	values := map[string]weft.ValueInfo{}
	for _, value := range model.Values() {
		values[value.Name] = value
	}
	expect(t, values["Relu_1"], weft.ValueInfo{Name: "Relu_1"})
	expect(t, values["weight_7"].Role, weft.RoleWeight)
	expect(t, strings.Contains(model.Needs(), "Conv"), true)
}

//go:embed go.mod
var embedded []byte

func TestABorrowedModelIsReleasedOnceByItsLastUser(t *testing.T) {
	x, file := newCPU(t), closing(t, must(os.Open(fashionPath)))
	data := must(syscall.Mmap(int(file.Fd()), 0, int(must(file.Stat()).Size()), syscall.PROT_READ, syscall.MAP_PRIVATE))
	releases := 0
	release := func() { releases++; check(syscall.Munmap(data)) }
	expectError(t, errorOf(weft.LoadModelBorrowed(x, data[:999], release, nil)), weft.ErrInvalidModel)
	expectError(t, errorOf(weft.LoadModelBorrowed(x, embedded, nil, nil)), weft.ErrInvalidModel)
	expectError(t, errorOf(weft.LoadModelBorrowed(x, must(os.ReadFile(fashionPath)), release, nil)),
		weft.ErrInvalidArgument, "LoadModelBytes")

	model, image := must(weft.LoadModelBorrowed(x, data, release, nil)), ramp(x, 1, 1, 28, 28)
	session := must(weft.NewSession(model))
	model.Close()
	want := must(must(weft.LoadModel(x, fashionPath, nil)).Run(background, image))
	expect(t, must(must(session.Run(background, image))[0].Equal(want[0])), true)
	expect(t, releases, 0)
	session.Close()
	expect(t, releases, 1)
}

func TestAnInitializerCanBeFed(t *testing.T) {
	model := must(weft.LoadModel(newCPU(t), fashionPath, &weft.ModelOptions{FedInitializers: []string{"weight_7"}}))
	expect(t, must(model.FindInput("weight_7")), 1)
}

func TestACompiledModelRunsAtAnyExtent(t *testing.T) {
	x := newCPU(t)
	model, s := accumulator(x), newScope(t, x)
	expect(t, []int{must(model.FindInput("sum")), must(model.FindOutput("next"))}, []int{1, 1})
	outputs := must(model.Run(background, ramp(x, 3), floats(x, []float32{10, 20, 30}, 3)))
	expectText(t, outputs[1], "f32[3] {11, 22, 33}")
	expectText(t, s.Apply(model, outputs...)[1], "f32[3] {13, 26, 39}")
	expectError(t, errorOf(model.Run(background, outputs[0])), weft.ErrInvalidArgument, "takes 2 inputs")
	expectError(t, errorOf(model.Run(background, outputs[0], nil)), weft.ErrInvalidArgument, "sum")
	expectError(t, errorOf(model.Run(nil, outputs...)), weft.ErrInvalidArgument, "ctx is nil")
	expectError(t, errorOf(s.Compile(&weft.ModelOptions{OutputNames: []string{"a"}}, outputs...)),
		weft.ErrInvalidArgument, "OutputNames has 1")
	expect(t, s.Apply(model), []*weft.Tensor{nil, nil})
	expect(t, s.Apply(nil), []*weft.Tensor{nil})
}

func TestModelOptions(t *testing.T) {
	var compilations atomic.Int32
	// With these, every machine chooses the same kernels.
	x := closing(t, must(weft.NewContext(&weft.ContextOptions{Threads: 1, MaxSIMD: weft.SIMDFallback,
		Log: func(string) { compilations.Add(1) }})))
	describe := func(options *weft.ModelOptions) string {
		session := must(weft.NewSession(must(weft.LoadModel(x, fashionPath, options))))
		check(session.Prepare(background, ramp(x, 8, 1, 28, 28)))
		return must(session.Describe(weft.DescribeText))
	}
	usual := describe(nil)
	expect(t, strings.Contains(usual, "+relu") && strings.Contains(usual, "winograd"), true)
	expect(t, strings.Contains(describe(&weft.ModelOptions{NoOptimize: true}), "+relu"), false)
	expect(t, strings.Contains(describe(&weft.ModelOptions{DirectConvolution: true}), "winograd"), false)

	for cached, want := range map[int]int32{0: 2, 1: 3} {
		model := must(weft.LoadModel(x, fashionPath, &weft.ModelOptions{MaxCachedShapes: cached}))
		compilations.Store(0)
		for _, batch := range []int64{1, 0, 1} {
			must(model.Run(background, ramp(x, batch, 1, 28, 28)))
		}
		expect(t, compilations.Load(), want)
	}
}

func TestASessionKeepsStateAndAllocatesNothing(t *testing.T) {
	x := newCPU(t)
	session := closing(t, must(weft.NewSession(accumulator(x))))
	expectError(t, session.Tie(-1, 1, ramp(x, 2)), weft.ErrInvalidArgument, "output is -1")
	check(session.Tie(1, 1, floats(x, []float32{100, 200}, 2)))
	inputs, outputs := []*weft.Tensor{ramp(x, 2), nil}, []*weft.Tensor{ramp(x, 2), nil}
	check(session.Prepare(background, inputs...))
	allocations := testing.AllocsPerRun(9, func() {
		check(session.RunInto(background, inputs, outputs))
	})
	expect(t, allocations, 0)
	expectText(t, outputs[0], "f32[2] {2, 4}")
	expectText(t, must(session.Run(background, inputs...))[1], "f32[2] {111, 222}")
	check(session.ResetState())
	expectText(t, must(session.Run(background, inputs...))[1], "f32[2] {101, 202}")
	expectError(t, session.RunInto(background, inputs, outputs[:1]), weft.ErrInvalidArgument, "2 outputs")
}

func TestASessionDescribesItsLastRun(t *testing.T) {
	x := newCPU(t)
	session := closing(t, must(weft.NewSession(must(weft.LoadModel(x, fashionPath, nil)))))
	expectError(t, errorOf(session.Steps()), weft.ErrInvalidArgument, "not been prepared")
	check(session.SetProfiling(true))
	must(session.Run(background, ramp(x, 3, 1, 28, 28)))
	expect(t, must(session.Outputs())[0].Shape, []int64{3, 10})
	info, steps := must(session.Info()), must(session.Steps())
	if info.Allocates || info.ArenaBytes == 0 || info.WeightBytes == 0 || info.StepCount != len(steps) {
		t.Errorf("%+v", info)
	}
	last := steps[len(steps)-1]
	if last.Kernel == "" || last.Label == "" || last.Device != "cpu" || last.IsConversion || last.FLOPs == 0 ||
		last.Bytes == 0 || last.Start == 0 || last.Duration == 0 || !strings.Contains(last.Description, "[3,10]") {
		t.Errorf("%+v", last)
	}
	expect(t, strings.HasPrefix(must(session.Describe(weft.DescribeDot)), "digraph"), true)
}
