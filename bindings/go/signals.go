package weft

/*
#include <signal.h>
#include <stddef.h>

enum { signal_count = 32 };
static struct sigaction saved_actions[signal_count];

static int has_handler(const struct sigaction* action) {
  return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static void save_handlers(void) {
  for (int number = 1; number < signal_count; ++number) {
    sigaction(number, NULL, &saved_actions[number]);
  }
}

// What os/signal may have done meanwhile, from or to no handler at all, is left as it is.
static void restore_handlers(void) {
  for (int number = 1; number < signal_count; ++number) {
    const struct sigaction* saved = &saved_actions[number];
    struct sigaction now;
    if (sigaction(number, NULL, &now) == 0 && has_handler(saved) && has_handler(&now) &&
        now.sa_handler != saved->sa_handler) {
      sigaction(number, saved, NULL);
    }
  }
}
*/
import "C"

import "sync"

var savedHandlers sync.Mutex

// keepingSignalHandlers runs a call that may start an OpenCL driver, and then gives Go its signal
// handlers back. PoCL puts its own on SIGFPE, without the SA_ONSTACK that Go requires, and LLVM's
// on a dozen more, where they swallow signals meant for os/signal. weft's kernels need none.
func keepingSignalHandlers(body func()) {
	savedHandlers.Lock()
	defer savedHandlers.Unlock()
	C.save_handlers()
	defer C.restore_handlers()
	body()
}
