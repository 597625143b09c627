package weft

import (
	"runtime"
	"sync/atomic"
	"unsafe"
)

// A handle owns one reference to a C object. Each call pins the handles that it uses, and the
// reference goes once the handle is closed and no pin is left. So neither Close nor the finaliser
// can free an object under a call, and Close never waits.
type handle struct {
	state   atomic.Int32 // the count of pins, plus closedFlag
	pointer unsafe.Pointer
	release func(unsafe.Pointer) // must not refer to the handle, or the finaliser never runs
}

const closedFlag = 1 << 30

func newHandle(pointer unsafe.Pointer, release func(unsafe.Pointer)) *handle {
	h := &handle{pointer: pointer, release: release}
	runtime.SetFinalizer(h, (*handle).close)
	return h
}

// addIfOpen returns the state after the addition, or false for a nil or closed handle.
func (h *handle) addIfOpen(amount int32) (int32, bool) {
	for h != nil {
		state := h.state.Load()
		if state&closedFlag != 0 {
			break
		}
		if h.state.CompareAndSwap(state, state+amount) {
			return state + amount, true
		}
	}
	return 0, false
}

func (h *handle) pin() bool {
	_, open := h.addIfOpen(1)
	return open
}

func (h *handle) unpin() {
	if h.state.Add(-1) == closedFlag {
		h.release(h.pointer)
	}
	runtime.KeepAlive(h)
}

func (h *handle) close() {
	state, open := h.addIfOpen(closedFlag)
	if !open {
		return
	}
	runtime.SetFinalizer(h, nil)
	if state == closedFlag {
		h.release(h.pointer)
	}
}
