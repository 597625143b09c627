package weft

/*
#include <weft/weft.h>

// Go 1.19 allocates to check an argument that points to an opaque struct, but not for a void*.
static weft_error* run_into(void* session, weft_tensor** inputs, size_t input_count,
                            weft_tensor** outputs, size_t output_count) {
  return weft_session_run_into(session, inputs, input_count, outputs, output_count);
}
*/
import "C"

import (
	"context"
	"sync"
	"time"
	"unsafe"
)

// Session is one caller's use of a model, with its own working memory and state. Prepare, Run and
// RunInto stop when their ctx is done, as [Model.Run] does, and leave the session usable.
type Session struct {
	h           *handle
	outputCount int
	mutex       sync.Mutex
	// These are kept so that RunInto need not allocate.
	call      call
	arguments []*C.weft_tensor
}

// NewSession returns a session on the model.
func NewSession(m *Model) (*Session, error) {
	return fetch("session_create", func(c *call) *Session {
		session := c.newSession(c.model(m))
		return &Session{h: newHandle(unsafe.Pointer(session), releaseSession), outputCount: m.outputCount}
	})
}

func (c *call) newSession(model *C.weft_model) *C.weft_session {
	var session *C.weft_session
	c.check(C.weft_session_create(model, &session))
	return session
}

func releaseSession(session unsafe.Pointer) { C.weft_session_release((*C.weft_session)(session)) }

// Close releases the session. The error is always nil.
func (s *Session) Close() error {
	if s != nil {
		s.h.close()
	}
	return nil
}

func (s *Session) use(op string, body func(*call, *C.weft_session)) error {
	if s == nil {
		s = new(Session)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.call.run(op, func(c *call) { body(c, (*C.weft_session)(c.pin("the session", s.h))) })
}

// Prepare compiles for inputs with the shapes and strides of these, and reserves the working memory.
// If SessionInfo.Allocates is set, it runs the model once.
func (s *Session) Prepare(ctx context.Context, inputs ...*Tensor) error {
	return s.use("session_prepare", func(c *call, session *C.weft_session) {
		c.cancellable(ctx, session, func() *C.weft_error {
			return C.weft_session_prepare(session, c.tensors("an input", inputs), count(inputs))
		})
	})
}

// Run returns new row-major tensors, for the caller to close.
func (s *Session) Run(ctx context.Context, inputs ...*Tensor) (outputs Tensors, err error) {
	err = s.use("session_run", func(c *call, session *C.weft_session) {
		outputs = c.runSession(ctx, session, inputs, s.outputCount)
	})
	return outputs, err
}

// RunSelected is like Run, but returns only the outputs with these indices, in this order. Leave
// out a tied output to save its copy.
func (s *Session) RunSelected(ctx context.Context, inputs []*Tensor, outputIndices ...int) (outputs Tensors, err error) {
	indices := make([]C.size_t, len(outputIndices))
	for i, index := range outputIndices {
		indices[i] = C.size_t(index)
	}
	err = s.use("session_run_selected", func(c *call, session *C.weft_session) {
		outputs = c.receive(ctx, session, len(indices), func(owned **C.weft_tensor) *C.weft_error {
			return C.weft_session_run_selected(session, c.tensors("an input", inputs), count(inputs),
				first(indices), owned, count(indices))
		})
	})
	return outputs, err
}

func (c *call) runSession(ctx context.Context, session *C.weft_session, inputs []*Tensor, outputCount int) Tensors {
	return c.receive(ctx, session, outputCount, func(owned **C.weft_tensor) *C.weft_error {
		return C.weft_session_run(session, c.tensors("an input", inputs), count(inputs), owned,
			C.size_t(outputCount))
	})
}

// receive takes over the tensors that run gives.
func (c *call) receive(ctx context.Context, session *C.weft_session, outputCount int, run func(**C.weft_tensor) *C.weft_error) Tensors {
	owned := make([]*C.weft_tensor, outputCount)
	c.cancellable(ctx, session, func() *C.weft_error { return run(first(owned)) })
	outputs := make(Tensors, outputCount)
	for i, tensor := range owned {
		outputs[i] = ownTensor(tensor)
	}
	return outputs
}

// RunInto runs into writable row-major tensors, which must have the outputs' shapes and overlap
// neither an input nor each other. After a failure their values are unspecified. With a ctx that is
// never done, such as context.Background(), warm runs allocate no Go memory.
func (s *Session) RunInto(ctx context.Context, inputs, outputs []*Tensor) error {
	return s.use("session_run_into", func(c *call, session *C.weft_session) {
		s.arguments = c.appendTensors(s.arguments[:0], "an input", inputs)
		s.arguments = c.appendTensors(s.arguments, "an output", outputs)
		from, into := first(s.arguments[:len(inputs)]), first(s.arguments[len(inputs):])
		c.cancellable(ctx, session, func() *C.weft_error {
			return C.run_into(unsafe.Pointer(session), from, count(inputs), into, count(outputs))
		})
	})
}

// Tie feeds an output back to an input, as state that starts as a copy of initial and advances with
// each successful run. Pass nil for that input from then on; in RunInto the output may be nil too.
func (s *Session) Tie(output, input int, initial *Tensor) error {
	return s.use("session_tie", func(c *call, session *C.weft_session) {
		c.check(C.weft_session_tie(session, c.index("output", output), c.index("input", input),
			c.tensor("initial", initial)))
	})
}

// ResetState returns all tied state to its initial value.
func (s *Session) ResetState() error {
	return s.use("session_reset_state", func(c *call, session *C.weft_session) {
		c.check(C.weft_session_reset_state(session))
	})
}

// SetProfiling makes later runs time each step, or stop doing so; see Steps.
func (s *Session) SetProfiling(enabled bool) error {
	return s.use("session_set_profiling", func(_ *call, session *C.weft_session) {
		C.weft_session_set_profiling(session, C.int(flag(enabled)))
	})
}

// SessionInfo describes what a session last prepared or ran.
type SessionInfo struct {
	Allocates   bool   // the model splits at data-dependent values, so its runs allocate
	ArenaBytes  uint64 // peak working memory of a run, beside its inputs and outputs
	WeightBytes uint64 // constants and packed weights, shared by all sessions
	StepCount   int
	LaunchCount int // of kernels on an accelerator; 0 on the CPU
}

// Info describes what the session last prepared or ran.
func (s *Session) Info() (info SessionInfo, err error) {
	err = s.use("session_get_info", func(c *call, session *C.weft_session) { info = c.sessionInfo(session) })
	return info, err
}

func (c *call) sessionInfo(session *C.weft_session) SessionInfo {
	info := C.weft_session_info{struct_size: C.sizeof_weft_session_info}
	c.check(C.weft_session_get_info(session, &info))
	return SessionInfo{
		Allocates:   info.allocates != 0,
		ArenaBytes:  uint64(info.arena_bytes),
		WeightBytes: uint64(info.weight_bytes),
		StepCount:   int(info.step_count),
		LaunchCount: int(info.launch_count),
	}
}

// Outputs describes the outputs of what the session last prepared or ran, with every extent known.
func (s *Session) Outputs() (outputs []ValueInfo, err error) {
	err = s.use("session_output_info", func(c *call, session *C.weft_session) {
		outputs = c.valueInfos(C.size_t(s.outputCount), func(i C.size_t, info *C.weft_value_info) *C.weft_error {
			return C.weft_session_output_info(session, i, info)
		})
	})
	return outputs, err
}

// StepInfo describes one kernel of a compiled model.
type StepInfo struct {
	Kernel       string        // such as "conv/direct+bias+relu"
	Label        string        // the model's node or the op that it came from
	Device       string        // where it runs: "cpu" after a fallback
	Description  string        // its input and output types
	IsConversion bool          // it only changes a layout
	FLOPs        float64       // of the plain algorithm
	Bytes        uint64        // of its inputs and outputs
	Start        time.Duration // since the start of the last profiled run
	Duration     time.Duration
}

// Steps describes the kernels of what the session last prepared or ran.
func (s *Session) Steps() (steps []StepInfo, err error) {
	err = s.use("session_step_info", func(c *call, session *C.weft_session) {
		list := make([]StepInfo, c.sessionInfo(session).StepCount)
		for i := range list {
			info := C.weft_step_info{struct_size: C.sizeof_weft_step_info}
			c.check(C.weft_session_step_info(session, C.size_t(i), &info))
			list[i] = StepInfo{
				Kernel:       C.GoString(info.kernel),
				Label:        C.GoString(info.label),
				Device:       C.GoString(info.device),
				Description:  C.GoString(info.description),
				IsConversion: info.is_conversion != 0,
				FLOPs:        float64(info.flops),
				Bytes:        uint64(info.bytes),
				Start:        time.Duration(info.start_ns),
				Duration:     time.Duration(info.duration_ns),
			}
		}
		steps = list
	})
	return steps, err
}

// DescribeFormat is the form of a description.
type DescribeFormat int32

// The forms.
const (
	DescribeText DescribeFormat = C.WEFT_DESCRIBE_TEXT // a listing
	DescribeDot  DescribeFormat = C.WEFT_DESCRIBE_DOT  // a Graphviz graph
)

// Describe returns the steps as text.
func (s *Session) Describe(format DescribeFormat) (description string, err error) {
	err = s.use("session_describe", func(c *call, session *C.weft_session) {
		var text *C.weft_string
		c.check(C.weft_session_describe(session, C.weft_describe_format(format), &text))
		description = takeString(text)
	})
	return description, err
}
