package weft

// #include <weft/weft.h>
import "C"

import "context"

// cancellable makes a call on a session that nobody else uses, and stops it once ctx is done. A call
// that succeeds all the same is a success: it may have changed state and variables.
func (c *call) cancellable(ctx context.Context, session *C.weft_session, work func() *C.weft_error) {
	if ctx == nil {
		c.invalid("ctx is nil")
	}
	if cause := ctx.Err(); cause != nil {
		c.cancelled(cause)
	}
	if done := ctx.Done(); done != nil {
		defer watch(done, session)()
	}
	failure := takeError(work())
	if failure == nil {
		return
	}
	if cause := ctx.Err(); cause != nil && failure.Code == ErrCancelled {
		c.cancelled(cause)
	}
	c.fail(failure)
}

func (c *call) cancelled(cause error) {
	c.fail(&Error{Code: ErrCancelled, Message: c.op + ": " + cause.Error(), cause: cause})
}

// watch cancels the session when done is closed. After stop the flag is clear and stays so: a late
// cancellation must not hit the session's next caller.
func watch(done <-chan struct{}, session *C.weft_session) (stop func()) {
	finished := make(chan struct{})
	go func() {
		select {
		case <-done:
			C.weft_session_set_cancelled(session, 1)
			<-finished
		case <-finished:
		}
	}()
	return func() {
		finished <- struct{}{}
		C.weft_session_set_cancelled(session, 0)
	}
}
