package weft

/*
#include <weft/train.h>

void weftGoRelease(void* data);
*/
import "C"

import (
	"context"
	"sync"
	"unsafe"
)

// Model is an immutable program, which any number of goroutines may run at once. It is compiled for
// each new set of input shapes, on first use.
type Model struct {
	h           *handle
	outputCount int
	idle        *sessionPool
}

// Precision is that of a model's convolutions and matmuls.
type Precision int32

// The precisions.
const (
	PrecisionDefault Precision = C.WEFT_PRECISION_DEFAULT // f32, unless the file allows less
	PrecisionExact   Precision = C.WEFT_PRECISION_EXACT   // f32, whatever the file allows
	PrecisionFast    Precision = C.WEFT_PRECISION_FAST    // 16 bits, where the device gains by that
)

// ModelOptions are the options for loading or compiling a model.
type ModelOptions struct {
	NoOptimize         bool   // rewrite and fuse no op
	DirectConvolution  bool   // plain sums, never Winograd
	HalfStorage        bool   // on OpenCL, keep activations and weights as f16; sum in f32
	HalfCache          bool   // in loading: a decoder's cache is f16 in place of f32
	LastLogitsOnly     bool   // in loading: the output "logits" holds only the last position
	MaxCachedShapes    int    // compiled forms that the model keeps; default 16
	ExternalDataFolder string // for a model in memory; by default external data is refused

	Precision Precision

	// OutputNames, in loading, picks any values of the graph in place of its outputs. In compiling
	// it names the outputs, which are otherwise "output_0" and so on.
	OutputNames []string

	// FedInitializers, in loading, names initializers of the graph that become inputs, after the
	// model's own.
	FedInitializers []string
}

func (given ModelOptions) convert(c *call) *C.weft_model_options {
	var o C.weft_model_options
	C.weft_model_options_init(&o, C.sizeof_weft_model_options)
	o.optimize = flag(!given.NoOptimize)
	o.direct_convolution = flag(given.DirectConvolution)
	o.half_storage = flag(given.HalfStorage)
	o.precision = C.weft_precision(given.Precision)
	o.half_cache = flag(given.HalfCache)
	o.last_logits_only = flag(given.LastLogitsOnly)
	if given.MaxCachedShapes != 0 {
		o.max_cached_shapes = c.int32("MaxCachedShapes", given.MaxCachedShapes)
	}
	o.external_data_folder = c.optionalText("ExternalDataFolder", given.ExternalDataFolder)
	o.output_names = c.optionalTexts("one of OutputNames", given.OutputNames)
	o.output_count = count(given.OutputNames)
	o.fed_initializers = c.optionalTexts("one of FedInitializers", given.FedInitializers)
	o.fed_initializer_count = count(given.FedInitializers)
	return &o
}

// LoadModel opens an ONNX file. Weights are read from it whenever a shape is compiled: it may be
// renamed or deleted meanwhile, and a compilation that finds other bytes there fails.
func LoadModel(x *Context, path string, options *ModelOptions) (*Model, error) {
	return fetch("model_load", func(c *call) *Model {
		var model *C.weft_model
		c.check(C.weft_model_load(c.context(x), c.text("path", path), orZero(options).convert(c), &model))
		return ownModel(model)
	})
}

// LoadModelBytes loads a copy of an ONNX file's contents.
func LoadModelBytes(x *Context, data []byte, options *ModelOptions) (*Model, error) {
	return fetch("model_load_memory", func(c *call) *Model {
		var model *C.weft_model
		bytes := bytesOf(data)
		c.check(C.weft_model_load_memory(c.context(x), unsafe.Pointer(&bytes[:1][0]), count(bytes),
			orZero(options).convert(c), &model))
		return ownModel(model)
	})
}

// LoadModelBorrowed uses an ONNX file's contents where they lie, which may be in a go:embed variable
// or in memory from syscall.Mmap or C. Memory on Go's heap is refused, as by [Wrap]. The data must
// not change until release, which may be nil, is called as [WrapOptions] says.
func LoadModelBorrowed(x *Context, data []byte, release func(), options *ModelOptions) (*Model, error) {
	return fetch("model_load_borrowed", func(c *call) *Model {
		context, o, memory := c.context(x), orZero(options).convert(c), unsafe.Pointer(first(data))
		if isGoMemory(memory) {
			c.invalid("the memory is Go's, which C may not keep; copy it with LoadModelBytes")
		}
		var callback *[0]byte
		var callbackData unsafe.Pointer
		if release != nil {
			callback, callbackData = (*[0]byte)(C.weftGoRelease), newCallback(release)
		}
		var model *C.weft_model
		failure := C.weft_model_load_borrowed(context, memory, count(data), callback, callbackData, o, &model)
		if failure != nil {
			weftGoForget(callbackData)
		}
		c.check(failure)
		return ownModel(model)
	})
}

// Compile makes a model of the recorded calls, with its inputs in the order that they were declared.
// It returns the scope's error, if there is one.
func (s *Scope) Compile(options *ModelOptions, outputs ...*Tensor) (m *Model, err error) {
	s = s.lock()
	defer s.mutex.Unlock()
	err = s.use("model_compile", func(c *call, scope *C.weft_scope) {
		given := orZero(options)
		names := given.OutputNames
		if len(names) > 0 {
			c.requireLength("OutputNames", len(names), len(outputs))
		}
		given.OutputNames = nil
		var model *C.weft_model
		c.check(C.weft_model_compile(scope, c.tensors("an output", outputs),
			c.optionalTexts("one of OutputNames", names), count(outputs), given.convert(c), &model))
		m = ownModel(model)
	})
	return m, err
}

func ownModel(model *C.weft_model) *Model {
	idle := new(sessionPool)
	release := func(model unsafe.Pointer) {
		idle.release()
		C.weft_model_release((*C.weft_model)(model))
	}
	outputCount := int(C.weft_model_output_count(model))
	return &Model{h: newHandle(unsafe.Pointer(model), release), outputCount: outputCount, idle: idle}
}

func (c *call) model(m *Model) *C.weft_model {
	return (*C.weft_model)(c.pin("the model", orZero(m).h))
}

// Close releases the model; its sessions keep working. The error is always nil.
func (m *Model) Close() error {
	orZero(m).h.close()
	return nil
}

// Run returns new row-major tensors, for the caller to close. Once ctx is done it stops before its
// next kernel, with an error that matches both [ErrCancelled] and ctx.Err(); other runs go on.
//
// Each run in progress takes an OS thread and working memory, which the model keeps for later runs.
// So limit how many there are at once.
func (m *Model) Run(ctx context.Context, inputs ...*Tensor) (Tensors, error) {
	return fetch("model_run", func(c *call) Tensors {
		model := c.model(m)
		session := m.idle.take(c, model)
		defer m.idle.put(session)
		return c.runSession(ctx, session, inputs, m.outputCount)
	})
}

// A sessionPool stands in for that of weft_model_run, whose sessions cannot be cancelled.
type sessionPool struct {
	mutex    sync.Mutex
	sessions []*C.weft_session
}

func (p *sessionPool) take(c *call, model *C.weft_model) *C.weft_session {
	p.mutex.Lock()
	last := len(p.sessions) - 1
	if last < 0 {
		p.mutex.Unlock()
		return c.newSession(model)
	}
	defer p.mutex.Unlock()
	session := p.sessions[last]
	p.sessions = p.sessions[:last]
	return session
}

func (p *sessionPool) put(session *C.weft_session) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.sessions = append(p.sessions, session)
}

func (p *sessionPool) release() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, session := range p.sessions {
		C.weft_session_release(session)
	}
	p.sessions = nil
}

// Apply runs or records a model as one op. After a failure it returns a nil for each output.
func (s *Scope) Apply(m *Model, inputs ...*Tensor) []*Tensor {
	length := m.resultCount()
	return s.ops("model_apply", length, func(c *call, scope *C.weft_scope, outputs **C.weft_tensor) C.int {
		return C.weft_model_apply(scope, c.model(m), c.tensors("an input", inputs), count(inputs),
			outputs, C.size_t(length))
	})
}

// resultCount lets Apply(m, x)[0] fail in the scope, rather than panic, when there is no model.
func (m *Model) resultCount() int {
	if orZero(m).h == nil {
		return 1
	}
	return m.outputCount
}

// ValueInfo describes an input, an output or an inner value.
type ValueInfo struct {
	Name     string
	DType    DType    // 0 if the model does not say
	Shape    []int64  // -1 on a dynamic axis; nil if the model does not say, and empty for rank 0
	DimNames []string // as long as Shape; "" on an axis without a name
	Role     Role
}

// Role is the part that an input or an output plays in a decoder that [Session.TieCache] accepts.
type Role int32

// The roles.
const (
	RolePlain    Role = C.WEFT_ROLE_PLAIN
	RoleTokens   Role = C.WEFT_ROLE_TOKENS   // the input for new tokens, or their embeddings
	RoleCache    Role = C.WEFT_ROLE_CACHE    // it is tied
	RoleSupplied Role = C.WEFT_ROLE_SUPPLIED // an input that gets its usual value in place of nil
	RoleWeight   Role = C.WEFT_ROLE_WEIGHT   // of Model.Values only: it is stored in the file
)

func (c *call) valueInfos(length C.size_t, get func(C.size_t, *C.weft_value_info) *C.weft_error) []ValueInfo {
	values := make([]ValueInfo, length)
	for i := range values {
		info := C.weft_value_info{struct_size: C.sizeof_weft_value_info}
		c.check(get(C.size_t(i), &info))
		values[i] = ValueInfo{Name: C.GoString(info.name), DType: DType(info.dtype), Role: Role(info.role)}
		if info.rank < 0 {
			continue
		}
		values[i].Shape = copyInt64s(&info.shape[0], int(info.rank))
		for _, name := range info.dim_names[:info.rank] {
			values[i].DimNames = append(values[i].DimNames, C.GoString(name))
		}
	}
	return values
}

// Inputs describes what a run takes.
func (m *Model) Inputs() []ValueInfo {
	return peek(func(c *call) []ValueInfo {
		model := c.model(m)
		return c.valueInfos(C.weft_model_input_count(model), func(i C.size_t, info *C.weft_value_info) *C.weft_error {
			return C.weft_model_input_info(model, i, info)
		})
	})
}

// Outputs describes what a run returns.
func (m *Model) Outputs() []ValueInfo {
	return peek(func(c *call) []ValueInfo {
		model := c.model(m)
		return c.valueInfos(C.size_t(m.outputCount), func(i C.size_t, info *C.weft_value_info) *C.weft_error {
			return C.weft_model_output_info(model, i, info)
		})
	})
}

// Values describes the named values inside a loaded model that its outputs need, for OutputNames
// and for fine-tuning. Only constants have a known dtype and shape.
func (m *Model) Values() []ValueInfo {
	return peek(func(c *call) []ValueInfo {
		model := c.model(m)
		return c.valueInfos(C.weft_model_value_count(model), func(i C.size_t, info *C.weft_value_info) *C.weft_error {
			return C.weft_model_value_info(model, i, info)
		})
	})
}

// Needs returns the ops and dtypes that a loaded model needs, one a line, as the library's build
// option -Dmodels reads them. It is "" for a recorded model.
func (m *Model) Needs() string {
	return peek(func(c *call) string { return C.GoString(C.weft_model_needs(c.model(m))) })
}

// FindInput returns the position of an input. Its error lists the names that there are.
func (m *Model) FindInput(name string) (int, error) {
	return fetch("model_find_input", func(c *call) int {
		var index C.size_t
		c.check(C.weft_model_find_input(c.model(m), c.text("name", name), &index))
		return int(index)
	})
}

// FindOutput returns the position of an output. Its error lists the names that there are.
func (m *Model) FindOutput(name string) (int, error) {
	return fetch("model_find_output", func(c *call) int {
		var index C.size_t
		c.check(C.weft_model_find_output(c.model(m), c.text("name", name), &index))
		return int(index)
	})
}

// Metadata returns what the file says of itself: "producer", "opset" and its own entries.
func (m *Model) Metadata() map[string]string {
	return peek(func(c *call) map[string]string {
		model := c.model(m)
		metadata := map[string]string{}
		var key, value *C.char
		for i := C.size_t(0); C.weft_model_metadata(model, i, &key, &value) != 0; i++ {
			metadata[C.GoString(key)] = C.GoString(value)
		}
		return metadata
	})
}

// Save writes the model as ONNX, with its dynamic dimensions, and with the present values of its
// variables as weights. It replaces the file atomically. A training step cannot be saved.
func (m *Model) Save(path string) error {
	return do("model_save", func(c *call) { c.check(C.weft_model_save(c.model(m), c.text("path", path))) })
}
