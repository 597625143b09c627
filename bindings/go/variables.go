package weft

// #include <weft/train.h>
import "C"

import "unsafe"

// Variables is a set of named tensors that models share. It also holds the state of the random
// generator and of the optimisers, under names that start with "weft.". A run sees the values as
// they were at its start, and commits all of its assignments once it has succeeded. In a pattern,
// '*' stands for any text.
type Variables struct{ h *handle }

// NewVariables returns an empty set, whose random numbers follow from seed.
func NewVariables(x *Context, seed uint64) (*Variables, error) {
	return fetch("variables_create", func(c *call) *Variables {
		var variables *C.weft_variables
		c.check(C.weft_variables_create(c.context(x), C.uint64_t(seed), &variables))
		return &Variables{newHandle(unsafe.Pointer(variables), releaseVariables)}
	})
}

func releaseVariables(set unsafe.Pointer) { C.weft_variables_release((*C.weft_variables)(set)) }

func (c *call) variables(v *Variables) *C.weft_variables {
	return (*C.weft_variables)(c.pin("the set of variables", orZero(v).h))
}

// Close releases the set; models that use it keep working. The error is always nil.
func (v *Variables) Close() error {
	orZero(v).h.close()
	return nil
}

// Add adds a variable with a copy of value. Only floats can be trainable.
func (v *Variables) Add(name string, value *Tensor, trainable bool) error {
	return do("variables_add", func(c *call) {
		c.check(C.weft_variables_add(c.variables(v), c.text("name", name), c.tensor("value", value),
			C.int(flag(trainable))))
	})
}

// AddWeights adds the weights of a loaded model whose names match, for [Scope.ApplyVariables]. They
// are trainable, except for batch-norm statistics. Matching none is an error.
func (v *Variables) AddWeights(m *Model, pattern string) error {
	return do("variables_add_weights", func(c *call) {
		c.check(C.weft_variables_add_weights(c.variables(v), c.model(m), c.text("pattern", pattern)))
	})
}

// SetTrainable freezes or thaws the matching variables, for later calls of [Scope.Minimize].
// Matching none is an error.
func (v *Variables) SetTrainable(pattern string, trainable bool) error {
	return do("variables_set_trainable", func(c *call) {
		c.check(C.weft_variables_set_trainable(c.variables(v), c.text("pattern", pattern),
			C.int(flag(trainable))))
	})
}

// Get returns a variable's value now, as a tensor that later updates leave alone.
func (v *Variables) Get(name string) (*Tensor, error) {
	return fetch("variables_get", func(c *call) *Tensor {
		var value *C.weft_tensor
		c.check(C.weft_variables_get(c.variables(v), c.text("name", name), &value))
		return ownTensor(value)
	})
}

// Set copies in a value of the variable's dtype and shape.
func (v *Variables) Set(name string, value *Tensor) error {
	return do("variables_set", func(c *call) {
		c.check(C.weft_variables_set(c.variables(v), c.text("name", name), c.tensor("value", value)))
	})
}

// VariableInfo describes one of a set's variables.
type VariableInfo struct {
	Name      string
	Trainable bool
}

// List describes the variables, in the order that they were added.
func (v *Variables) List() ([]VariableInfo, error) {
	return fetch("variables_get_info", func(c *call) []VariableInfo {
		variables := c.variables(v)
		list := make([]VariableInfo, C.weft_variables_count(variables))
		for i := range list {
			info := C.weft_variable_info{struct_size: C.sizeof_weft_variable_info}
			c.check(C.weft_variables_get_info(variables, C.size_t(i), &info))
			list[i] = VariableInfo{Name: C.GoString(info.name), Trainable: info.trainable != 0}
		}
		return list
	})
}

// Save writes every variable as a safetensors file, which it replaces atomically.
func (v *Variables) Save(path string) error {
	return do("variables_save", func(c *call) {
		c.check(C.weft_variables_save(c.variables(v), c.text("path", path)))
	})
}

// Load reads a file that holds each of the set's variables, and no others but optimiser state.
// After a failure no variable has changed.
func (v *Variables) Load(path string) error {
	return do("variables_load", func(c *call) {
		c.check(C.weft_variables_load(c.variables(v), c.text("path", path)))
	})
}
