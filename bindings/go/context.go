package weft

/*
#include <weft/opencl.h>

void weftGoLog(void* data, char* message);
void weftGoForget(void* data);
*/
import "C"

import (
	"strconv"
	"strings"
	"unsafe"
)

// SIMD is a set of vector instructions.
type SIMD int32

// The sets.
const (
	SIMDBest     SIMD = C.WEFT_SIMD_BEST
	SIMDFallback SIMD = C.WEFT_SIMD_FALLBACK
	SIMDSSE4     SIMD = C.WEFT_SIMD_SSE4
	SIMDAVX2     SIMD = C.WEFT_SIMD_AVX2
	SIMDAVX512   SIMD = C.WEFT_SIMD_AVX512
	SIMDNEON     SIMD = C.WEFT_SIMD_NEON
)

// String returns a name such as "avx2".
func (s SIMD) String() string {
	if name := C.weft_simd_name(C.weft_simd(s)); name != nil {
		return C.GoString(name)
	}
	return "SIMD(" + strconv.Itoa(int(s)) + ")"
}

// DeviceInfo describes something that a [Context] can compute on.
type DeviceInfo struct {
	ID           string // what ContextOptions.Device takes: "cpu", "opencl:0"
	Name         string // the vendor's name for it
	Features     []string
	ComputeUnits int
	MemoryBytes  uint64
}

// Devices lists the CPU, and then the OpenCL devices.
func Devices() ([]DeviceInfo, error) {
	return fetch("device_count", func(c *call) []DeviceInfo {
		var length C.size_t
		startingDrivers(func() { c.check(C.weft_device_count(&length)) })
		devices := make([]DeviceInfo, length)
		for i := range devices {
			info := C.weft_device_info{struct_size: C.sizeof_weft_device_info}
			c.check(C.weft_device_get_info(C.size_t(i), &info))
			devices[i] = DeviceInfo{
				ID:           C.GoString(&info.id[0]),
				Name:         C.GoString(&info.name[0]),
				Features:     splitList(C.GoString(&info.features[0])),
				ComputeUnits: int(info.compute_units),
				MemoryBytes:  uint64(info.memory_bytes),
			}
		}
		return devices
	})
}

func splitList(list string) []string {
	items := strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
	for i, item := range items {
		items[i] = strings.TrimSpace(item)
	}
	return items
}

// Context is a device with its threads and its memory. What is made from a context keeps working
// after the context is closed.
type Context struct{ h *handle }

// ContextOptions are the options of [NewContext].
type ContextOptions struct {
	Device           string // "cpu" (the default), "opencl" or "opencl:N"
	Threads          int    // default: each fast core that affinity and cgroup quota allow
	MaxSIMD          SIMD   // the highest set to use
	MemoryLimitBytes uint64 // default: the memory available to the process
	CacheFolder      string // where built device programs are kept; default: nowhere

	// Log receives notes on slow events, such as a compilation. It runs on a goroutine of its own
	// while the library waits, so it must not use the context or what was made from it.
	Log func(message string)
}

// NewContext opens a device: by default the CPU, on all its cores.
func NewContext(options *ContextOptions) (*Context, error) {
	return fetch("context_create", func(c *call) *Context {
		given := orZero(options)
		var o C.weft_context_options
		C.weft_context_options_init(&o, C.sizeof_weft_context_options)
		o.device = c.optionalText("Device", given.Device)
		o.threads = c.int32("Threads", given.Threads)
		o.max_simd = C.weft_simd(given.MaxSIMD)
		o.memory_limit_bytes = C.uint64_t(given.MemoryLimitBytes)
		o.cache_folder = c.optionalText("CacheFolder", given.CacheFolder)
		if given.Log != nil {
			o.log, o.log_data = C.weft_log_fn(C.weftGoLog), newCallback(given.Log)
			o.release, o.release_data = (*[0]byte)(C.weftGoForget), o.log_data
		}
		var context *C.weft_context
		var failure *C.weft_error
		create := func() { failure = C.weft_context_create(&o, &context) }
		if given.Device == "" || given.Device == "cpu" {
			create()
		} else {
			startingDrivers(create)
		}
		if failure != nil {
			weftGoForget(o.log_data)
		}
		c.check(failure)
		return &Context{newHandle(unsafe.Pointer(context), releaseContext)}
	})
}

func releaseContext(context unsafe.Pointer) { C.weft_context_release((*C.weft_context)(context)) }

func (c *call) context(x *Context) *C.weft_context {
	return (*C.weft_context)(c.pin("the context", orZero(x).h))
}

// Close releases the context. The error is always nil.
func (x *Context) Close() error {
	orZero(x).h.close()
	return nil
}

// ContextInfo is the state of a [Context].
type ContextInfo struct {
	Device           string // as DeviceInfo.ID
	Threads          int
	SIMD             SIMD   // the set in use
	BytesInUse       uint64 // host memory now held by tensors, weights and arenas
	PeakBytes        uint64
	EagerConversions uint64 // layout conversions that eager ops have made so far
}

// Info returns the context's state.
func (x *Context) Info() (ContextInfo, error) {
	return fetch("context_get_info", func(c *call) ContextInfo {
		info := C.weft_context_info{struct_size: C.sizeof_weft_context_info}
		c.check(C.weft_context_get_info(c.context(x), &info))
		return ContextInfo{
			Device:           C.GoString(&info.device[0]),
			Threads:          int(info.threads),
			SIMD:             SIMD(info.simd),
			BytesInUse:       uint64(info.bytes_in_use),
			PeakBytes:        uint64(info.peak_bytes),
			EagerConversions: uint64(info.eager_conversions),
		}
	})
}

// Sync waits for queued eager ops, and reports a device error that one of them met.
func (x *Context) Sync() error {
	return do("context_sync", func(c *call) { c.check(C.weft_context_sync(c.context(x))) })
}

// Tune times the kernel variants on an OpenCL device, and stores the winners in the cache folder,
// for what is compiled from now on and for later contexts. It returns the timings as text.
func (x *Context) Tune() (string, error) {
	return fetch("opencl_tune", func(c *call) string {
		var report *C.weft_string
		c.check(C.weft_opencl_tune(c.context(x), &report))
		return takeString(report)
	})
}
