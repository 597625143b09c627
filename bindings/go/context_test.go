package weft_test

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"weft.invalid/weft"
)

func TestVersionAndFeatures(t *testing.T) {
	expect(t, regexp.MustCompile(`^\d+\.\d+\.\d+$`).MatchString(weft.Version()), true)
	expect(t, weft.Features().Has(weft.FeatureONNX|weft.FeatureTraining), true)
	expect(t, weft.FeatureONNX.Has(weft.FeatureONNX|weft.FeatureOpenCL), false)
}

func TestTheFirstDeviceIsTheCPU(t *testing.T) {
	cpu := must(weft.Devices())[0]
	expect(t, cpu.ID, "cpu")
	if cpu.Name == "" || cpu.ComputeUnits < 1 || cpu.MemoryBytes == 0 || len(cpu.Features) == 0 {
		t.Errorf("%+v", cpu)
	}
}

func TestContextOptions(t *testing.T) {
	options := weft.ContextOptions{Threads: 3, MaxSIMD: weft.SIMDFallback, MemoryLimitBytes: 1 << 20}
	x := closing(t, must(weft.NewContext(&options)))
	closing(t, must(weft.Zeros(x, weft.U8, 5000)))
	info := must(x.Info())
	expect(t, fmt.Sprint(info.Device, " ", info.Threads, info.SIMD), "cpu 3 fallback")
	expect(t, info.BytesInUse >= 5000 && info.PeakBytes >= info.BytesInUse, true)
	expectError(t, errorOf(weft.Zeros(x, weft.U8, 2<<20)), weft.ErrOutOfMemory, "1048576")
	expect(t, x.Sync(), nil)
	expect(t, weft.SIMD(99).String(), "SIMD(99)")
	if weft.Features().Has(weft.FeatureOpenCL) {
		expectError(t, errorOf(x.Tune()), weft.ErrInvalidArgument, "CPU")
	} else {
		expectError(t, errorOf(x.Tune()), weft.ErrUnsupported)
	}
	expectError(t, errorOf(weft.NewContext(&weft.ContextOptions{Device: "abacus"})),
		weft.ErrInvalidArgument, "abacus")
}

func TestErrorsMatchTheirCodeOnly(t *testing.T) {
	x := newCPU(t)
	err := fmt.Errorf("starting: %w", errorOf(weft.LoadModel(x, "absent.onnx", nil)))
	expectError(t, err, weft.ErrIO, "absent.onnx")
	expect(t, errors.Is(err, weft.ErrInvalidModel) || errors.Is(err, weft.ErrClosed), false)
	var code weft.Code
	expect(t, errors.As(err, &code) && code == weft.ErrIO, true)
	var failure *weft.Error
	expect(t, errors.As(err, &failure) && failure.Code == weft.ErrIO, true)
	expectError(t, errorOf(weft.LoadModelBytes(x, []byte("no model"), nil)), weft.ErrInvalidModel)
	expectError(t, errorOf(weft.LoadModel(x, fashionPath+"\x00.txt", nil)), weft.ErrInvalidArgument, "NUL")
	expect(t, weft.ErrLimit.Error()+", "+weft.Code(99).Error(), "weft: limit exceeded, weft: error 99")
}

// watchedLog returns a log function, its count of notes, and whether it has been collected.
func watchedLog() (func(string), *atomic.Int32, func() bool) {
	notes, collected := new(atomic.Int32), new(atomic.Bool)
	state := &struct{ notes *atomic.Int32 }{notes}
	runtime.SetFinalizer(state, func(any) { collected.Store(true) })
	return func(message string) {
		if strings.HasPrefix(message, "compiled") {
			state.notes.Add(1)
		}
	}, notes, collected.Load
}

func TestTheLogLivesAsLongAsTheLibraryNeedsIt(t *testing.T) {
	log, notes, isCollected := watchedLog()
	x := must(weft.NewContext(&weft.ContextOptions{Log: log}))
	model, input := accumulator(x), ramp(x, 3)
	x.Close()
	runtime.GC()
	must(model.Run(background, input, input)).Close()
	expect(t, notes.Load(), 1)
	model.Close()
	input.Close()
	collectUntil(t, "the log is freed", isCollected)

	log, _, isCollected = watchedLog()
	expectError(t, errorOf(weft.NewContext(&weft.ContextOptions{Log: log, Threads: -1})), weft.ErrInvalidArgument)
	collectUntil(t, "the log of a failed context is freed", isCollected)
}

func TestACallbackThatExitsLeavesNoLockHeld(t *testing.T) {
	x := closing(t, must(weft.NewContext(&weft.ContextOptions{Log: func(string) { runtime.Goexit() }})))
	model := accumulator(x)
	must(model.Run(background, ramp(x, 1), ramp(x, 1)))
	expectText(t, must(model.Run(background, ramp(x, 2), ramp(x, 2)))[0], "f32[2] {2, 4}")
}
