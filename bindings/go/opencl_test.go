package weft_test

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"weft.invalid/weft"
)

func requireOpenCL(t *testing.T) {
	if len(must(weft.Devices())) == 1 {
		t.Skip("there is no OpenCL device")
	}
}

func newOpenCL(t *testing.T, cacheFolder string) *weft.Context {
	return closing(t, must(weft.NewContext(&weft.ContextOptions{Device: "opencl", CacheFolder: cacheFolder})))
}

func TestOpenCLUnderGoroutinesAndCollection(t *testing.T) {
	requireOpenCL(t)
	x := newOpenCL(t, os.Getenv("WEFT_TEST_CACHE"))
	expect(t, must(x.Info()).Device, must(weft.Devices())[1].ID)
	model := accumulator(x)
	cancelled, cancel := context.WithCancel(background)
	cancel()
	var callers sync.WaitGroup
	for caller := 0; caller < 4; caller++ {
		callers.Add(1)
		go func() {
			defer callers.Done()
			sum := ramp(x, 2)
			for round := 0; round < 10; round++ {
				sum = must(model.Run(background, ramp(x, 2), sum))[1]
				sum = must(weft.NewScope(x)).Add(sum, ramp(x, 2))
				expectError(t, errorOf(model.Run(cancelled, sum, sum)), context.Canceled)
				runtime.GC()
			}
			expectText(t, sum, "f32[2] {21, 42}")
		}()
	}
	callers.Wait()
	expect(t, x.Sync(), nil)

	tensor := ramp(x, 2)
	check(weft.Edit(tensor, func(values []float32, _ []int) { values[1] = -values[1] }))
	expectText(t, tensor, "f32[2] {1, -2}")
	expect(t, samplesOf(ragged(t, x).Flip(weft.Flips{Horizontal: true})), [][]float32{{2, 1, 4, 3}, {3, 2, 1}})
}

// A driver takes signals once in a process, so each way that it does gets a process of its own.
func TestOpenCLLeavesSignalsToGo(t *testing.T) {
	const variable = "WEFT_TEST_FIRST_CALL"
	first := os.Getenv(variable)
	if first == "" {
		requireOpenCL(t)
		for _, settings := range [][]string{
			{variable + "=Devices", "POCL_SIGFPE_HANDLER=1"},
			{variable + "=NewContext", "POCL_SIGFPE_HANDLER=1"},
			{variable + "=NewContext", "POCL_SIGFPE_HANDLER=0"}, // LLVM then waits for a compilation
		} {
			child := exec.Command(must(os.Executable()), "-test.run=^"+t.Name()+"$")
			child.Env = append(os.Environ(), settings...)
			if output, err := child.CombinedOutput(); err != nil {
				t.Errorf("with %v: %v\n%s", settings, err, output)
			}
		}
		return
	}

	if first == "Devices" {
		must(weft.Devices())
	}
	x := newOpenCL(t, "") // without a cache, so that the driver compiles
	expectText(t, newScope(t, x).Add(ramp(x, 2), ramp(x, 2)), "f32[2] {2, 4}")
	received := make(chan os.Signal, 1)
	for _, number := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGFPE, syscall.SIGQUIT, syscall.SIGTERM} {
		signal.Notify(received, number)
		check(syscall.Kill(os.Getpid(), number))
		select {
		case got := <-received:
			expect[os.Signal](t, got, number)
		case <-time.After(20 * time.Second):
			t.Fatalf("%v was swallowed", number)
		}
	}
	defer func() {
		_, isFault := recover().(runtime.Error)
		expect(t, isFault, true)
	}()
	var nowhere *int
	t.Log(*nowhere)
}
