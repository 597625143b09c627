package weft

// OpenCL drivers take signal handlers that a Go program needs. PoCL puts its own on SIGFPE, without
// the SA_ONSTACK that Go requires. LLVM, on which several drivers build, takes a dozen more when the
// driver starts or first compiles, and swallows signals meant for os/signal. weft's kernels need
// none of these handlers, so they are replaced by what was there before. Others' are left alone.

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>

enum { signal_count = 32 };
static struct sigaction rightful_actions[signal_count];

static int has_handler(const struct sigaction* action) {
  return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static int is_from_driver(const struct sigaction* action) {
  Dl_info info;
  return has_handler(action) && dladdr((void*)action->sa_handler, &info) && info.dli_fname &&
         (strstr(info.dli_fname, "/libpocl") || strstr(info.dli_fname, "/libLLVM"));
}

static void reclaim_handlers(void) {
  for (int number = 1; number < signal_count; ++number) {
    struct sigaction now;
    if (sigaction(number, NULL, &now) != 0) continue;
    if (!is_from_driver(&now)) {
      rightful_actions[number] = now;
    } else if (has_handler(&rightful_actions[number])) { // or os/signal may have set one since
      sigaction(number, &rightful_actions[number], NULL);
    }
  }
}

static uintptr_t fault_handler(void) {
  struct sigaction now;
  return sigaction(SIGSEGV, NULL, &now) == 0 ? (uintptr_t)now.sa_handler : 0;
}
*/
import "C"

import (
	"sync"
	"sync/atomic"
)

var signals struct {
	mutex        sync.Mutex
	faultHandler atomic.Uintptr // as reclaimSignals left it; 0 until OpenCL is in use
}

func reclaimSignals() {
	signals.mutex.Lock()
	defer signals.mutex.Unlock()
	C.reclaim_handlers()
	signals.faultHandler.Store(uintptr(C.fault_handler()))
}

// startingDrivers surrounds a call that may start the OpenCL drivers.
func startingDrivers(body func()) {
	reclaimSignals() // notes the rightful handlers
	defer reclaimSignals()
	body()
}

// checkSignals follows every call, since any may have compiled a kernel.
func checkSignals() {
	if known := signals.faultHandler.Load(); known != 0 && known != uintptr(C.fault_handler()) {
		reclaimSignals()
	}
}
