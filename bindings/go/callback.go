package weft

/*
#include <stdint.h>
#include <stdlib.h>
*/
import "C"

import (
	"runtime/cgo"
	"unsafe"
)

// newCallback returns the user data through which the library reaches a Go function: a cgo.Handle
// in C memory, so that C keeps no Go pointer and Go sees no integer posing as one.
func newCallback(function any) unsafe.Pointer {
	data := C.malloc(C.sizeof_uintptr_t)
	*(*cgo.Handle)(data) = cgo.NewHandle(function)
	return data
}

func callbackOf(data unsafe.Pointer) any { return (*cgo.Handle)(data).Value() }

//export weftGoForget
func weftGoForget(data unsafe.Pointer) {
	if data != nil {
		(*cgo.Handle)(data).Delete()
		C.free(data)
	}
}

//export weftGoLog
func weftGoLog(data unsafe.Pointer, message *C.char) {
	apart(func() { callbackOf(data).(func(string))(C.GoString(message)) })
}

//export weftGoRelease
func weftGoRelease(data unsafe.Pointer) {
	apart(callbackOf(data).(func()))
	weftGoForget(data)
}

// apart runs the user's function on a goroutine of its own. A panic or a runtime.Goexit on this one
// would skip the library's frames, and leave their locks held.
func apart(function func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		function()
	}()
	<-done
}
