// Package weft runs and trains neural networks with weft, a small, fast tensor runtime. It links
// the C library, which it finds through pkg-config; the build tag weft_static adds the libraries
// that a static one needs. The C headers and the manual say what each op computes.
//
// # Closing
//
// Contexts, tensors, batches, scopes, models, sessions and variables hold memory that the garbage
// collector cannot see, so Close each when you are done with it. A finaliser frees what you forget,
// but only at some later collection. Objects may be closed in any order, more than once, and while
// another goroutine uses them: calls in progress finish, and later ones give [ErrClosed]. Methods
// that return no error give zero values for a closed or nil object.
//
// # Goroutines
//
// Every method may be called from any goroutine. Calls on one [Scope] or [Session] take turns. As
// with a slice, writing a tensor must not overlap another use of it.
//
// # Options
//
// A nil pointer to options means the defaults, and so does a field's zero value. A field for which
// zero is a valid value other than the default is a pointer; see [Ptr]. Structs gain fields over
// time, so name the fields in your literals.
//
// # Memory
//
// Slices are copied: the library never keeps Go memory. [View] and [Edit] reach a tensor's own
// memory, and [Wrap] makes a tensor of memory from outside the Go heap.
package weft

/*
#cgo !weft_static pkg-config: weft
#cgo weft_static pkg-config: --static weft
#include <weft/weft.h>
*/
import "C"

// Version returns the linked library's version, such as "0.1.0".
func Version() string { return C.GoString(C.weft_version()) }

// Feature is a set of the parts that a build of the library may leave out. Calls that need a
// missing part give [ErrUnsupported].
type Feature uint32

// The optional parts.
const (
	FeatureOpenCL   Feature = C.WEFT_FEATURE_OPENCL
	FeatureONNX     Feature = C.WEFT_FEATURE_ONNX
	FeatureTraining Feature = C.WEFT_FEATURE_TRAINING
)

// Features returns the parts that the linked library has.
func Features() Feature { return Feature(C.weft_features()) }

// Has reports whether f holds all of wanted.
func (f Feature) Has(wanted Feature) bool { return f&wanted == wanted }

// Ptr returns a pointer to value, for a field of an options struct.
func Ptr[T any](value T) *T { return &value }
