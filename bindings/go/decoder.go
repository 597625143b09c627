package weft

// #include <weft/weft.h>
import "C"

import (
	"context"
	"unsafe"
)

// TieCache is for a language model's decoder. It ties each output named present* to its input named
// past*, as a cache that starts empty. From then on, pass nil for each input of [RoleCache]. One
// of [RoleSupplied] may be nil too.
func (s *Session) TieCache() error {
	return s.use("session_tie_cache", func(c *call, session *C.weft_session) {
		c.check(C.weft_session_tie_cache(session))
	})
}

// Reserve takes inputs shaped like those of one decoding step. Such steps, through RunInto, then
// allocate nothing until the cache holds length positions.
func (s *Session) Reserve(ctx context.Context, inputs []*Tensor, length int64) error {
	return s.use("session_reserve", func(c *call, session *C.weft_session) {
		c.cancellable(ctx, session, func() *C.weft_error {
			return C.weft_session_reserve(session, c.tensors("an input", inputs), count(inputs), C.int64_t(length))
		})
	})
}

// CacheLength returns the number of positions that the cache holds.
func (s *Session) CacheLength() (int64, error) {
	var length C.int64_t
	err := s.use("session_cache_length", func(c *call, session *C.weft_session) {
		c.check(C.weft_session_cache_length(session, &length))
	})
	return int64(length), err
}

// TruncateCache keeps the cache's first length positions.
func (s *Session) TruncateCache(length int64) error {
	return s.use("session_truncate_cache", func(c *call, session *C.weft_session) {
		c.check(C.weft_session_truncate_cache(session, C.int64_t(length)))
	})
}

// CopyStateFrom copies the tied state of a session of the same model, which has the same ties. It
// takes its turn on both.
func (s *Session) CopyStateFrom(source *Session) error {
	if s == nil {
		s = new(Session)
	}
	if source == nil {
		source = new(Session)
	}
	// One order of locking lets two copies run in opposite directions.
	low, high := s, source
	if uintptr(unsafe.Pointer(low.h)) > uintptr(unsafe.Pointer(high.h)) {
		low, high = high, low
	}
	low.mutex.Lock()
	defer low.mutex.Unlock()
	if high.h != low.h {
		high.mutex.Lock()
		defer high.mutex.Unlock()
	}
	return do("session_copy_state", func(c *call) {
		target := (*C.weft_session)(c.pin("the session", s.h))
		c.check(C.weft_session_copy_state(target, (*C.weft_session)(c.pin("the source", source.h))))
	})
}
