package weft

// #include <weft/train.h>
import "C"

// Variable returns a variable's value, after the assignments recorded so far, as a symbolic tensor.
// A recording uses one set of variables, and every model compiled from it makes all of its
// assignments: record an evaluation model in a scope of its own.
func (s *Scope) Variable(v *Variables, name string) *Tensor {
	return s.op("variable", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_variable(scope, c.variables(v), c.text("name", name))
	})
}

// Assign records a change of a variable. A failure stays in the scope.
func (s *Scope) Assign(v *Variables, name string, value *Tensor) {
	s.ops("assign", 0, func(c *call, scope *C.weft_scope, _ **C.weft_tensor) C.int {
		return C.weft_assign(scope, c.variables(v), c.text("name", name), c.tensor("value", value))
	})
}

// Initializer says how a parameter starts. Fan-in is the product of all extents but the last.
type Initializer int32

// The initialisers.
const (
	InitConstant Initializer = C.WEFT_INIT_CONSTANT // scale everywhere
	InitUniform  Initializer = C.WEFT_INIT_UNIFORM  // from -scale to scale
	InitNormal   Initializer = C.WEFT_INIT_NORMAL   // with a standard deviation of scale
	InitHe       Initializer = C.WEFT_INIT_HE       // normal, scale * sqrt(2 / fan-in)
	InitGlorot   Initializer = C.WEFT_INIT_GLOROT   // uniform, scale * sqrt(6 / (fan-in + fan-out))
)

// Parameter is Variable for a trainable F32 variable, which is added first if the set lacks it.
func (s *Scope) Parameter(v *Variables, name string, shape []int64, initializer Initializer, scale float32) *Tensor {
	return s.op("parameter", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_parameter(scope, c.variables(v), c.text("name", name), int64s(shape), count(shape),
			C.weft_initializer(initializer), C.float(scale))
	})
}

// ApplyVariables is Apply, with each of a loaded model's weights replaced by the variable of that
// name, if the set has one; see [Variables.AddWeights].
func (s *Scope) ApplyVariables(m *Model, v *Variables, inputs ...*Tensor) []*Tensor {
	length := m.resultCount()
	return s.ops("model_apply_variables", length, func(c *call, scope *C.weft_scope, outputs **C.weft_tensor) C.int {
		return C.weft_model_apply_variables(scope, c.model(m), c.variables(v),
			c.tensors("an input", inputs), count(inputs), outputs, C.size_t(length))
	})
}

// Distribution is that of random numbers.
type Distribution int32

// The distributions.
const (
	Uniform Distribution = C.WEFT_UNIFORM // from 0 up to 1
	Normal  Distribution = C.WEFT_NORMAL  // mean 0, variance 1
)

// RandomLike records random floats with the dtype and shape of like, different in each run.
func (s *Scope) RandomLike(v *Variables, like *Tensor, distribution Distribution) *Tensor {
	return s.op("random_like", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_random_like(scope, c.variables(v), c.tensor("like", like),
			C.weft_distribution(distribution))
	})
}

// Dropout zeroes each element with probability rate, and divides the rest by 1 - rate.
func (s *Scope) Dropout(v *Variables, x *Tensor, rate float32) *Tensor {
	return s.op("dropout", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_dropout(scope, c.variables(v), c.tensor("x", x), C.float(rate))
	})
}

// BatchNormOptions are the options of [Scope.BatchNormLayer].
type BatchNormOptions struct {
	Training bool     // use the batch's statistics, and move the stored ones to them
	Axis     *int     // of the channels; default -1
	Momentum *float32 // the batch's share in the new stored statistics; default 0.1
	Epsilon  *float32 // default 1e-5
}

func (options *BatchNormOptions) convert(c *call) *C.weft_batch_norm_options {
	given := orZero(options)
	var o C.weft_batch_norm_options
	C.weft_batch_norm_options_init(&o, C.sizeof_weft_batch_norm_options)
	o.training = flag(given.Training)
	if given.Axis != nil {
		o.axis = c.int32("Axis", *given.Axis)
	}
	setIfGiven((*float32)(&o.momentum), given.Momentum)
	setIfGiven((*float32)(&o.epsilon), given.Epsilon)
	return &o
}

// BatchNormLayer is batch norm with the variables NAME.scale, NAME.bias, NAME.mean and
// NAME.variance, which are added first if the set lacks them.
func (s *Scope) BatchNormLayer(v *Variables, name string, x *Tensor, options *BatchNormOptions) *Tensor {
	return s.op("batch_norm_layer", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_batch_norm_layer(scope, c.variables(v), c.text("name", name), c.tensor("x", x),
			options.convert(c))
	})
}

// CrossEntropy returns the mean of -log softmax(logits)[label], with classes on the last axis.
// labels holds I32 or I64 classes and lacks that axis, or holds probabilities shaped like logits.
func (s *Scope) CrossEntropy(logits, labels *Tensor) *Tensor {
	return s.op("cross_entropy", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_cross_entropy(scope, c.tensor("logits", logits), c.tensor("labels", labels))
	})
}

// SquaredError returns the mean of (a - b)^2.
func (s *Scope) SquaredError(a, b *Tensor) *Tensor {
	return s.op("squared_error", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_squared_error(scope, c.tensor("a", a), c.tensor("b", b))
	})
}

// StopGradient returns x, with no gradient flowing back through it.
func (s *Scope) StopGradient(x *Tensor) *Tensor {
	return s.op("stop_gradient", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_stop_gradient(scope, c.tensor("x", x))
	})
}

// Gradients returns the gradient of the sum of y for each of xs, all of them symbolic floats. After
// a failure it returns as many nils.
func (s *Scope) Gradients(y *Tensor, xs ...*Tensor) []*Tensor {
	return s.ops("gradients", len(xs), func(c *call, scope *C.weft_scope, gradients **C.weft_tensor) C.int {
		return C.weft_gradients(scope, c.tensor("y", y), c.tensors("one of xs", xs), count(xs), gradients)
	})
}

// Optimizer is a rule for updating variables.
type Optimizer int32

// The optimisers.
const (
	SGD   Optimizer = C.WEFT_SGD   // v = Momentum * v + g + WeightDecay * w;  w -= rate * v
	AdamW Optimizer = C.WEFT_ADAMW // Adam with bias correction, after w -= rate * WeightDecay * w
)

// OptimizerOptions are the options of [Scope.Minimize].
type OptimizerOptions struct {
	Optimizer   Optimizer
	Momentum    *float64 // SGD; default 0.9
	Beta1       *float64 // AdamW; default 0.9
	Beta2       *float64 // AdamW; default 0.999
	Epsilon     *float64 // AdamW; default 1e-8
	WeightDecay float64
	ClipNorm    float64 // if not 0, scale all gradients down together to at most this L2 norm
}

func (options *OptimizerOptions) convert() *C.weft_optimizer_options {
	given := orZero(options)
	var o C.weft_optimizer_options
	C.weft_optimizer_options_init(&o, C.sizeof_weft_optimizer_options)
	o.optimizer = C.weft_optimizer(given.Optimizer)
	setIfGiven((*float64)(&o.momentum), given.Momentum)
	setIfGiven((*float64)(&o.beta1), given.Beta1)
	setIfGiven((*float64)(&o.beta2), given.Beta2)
	setIfGiven((*float64)(&o.epsilon), given.Epsilon)
	o.weight_decay = C.double(given.WeightDecay)
	o.clip_norm = C.double(given.ClipNorm)
	return &o
}

// Minimize records one update of each trainable variable that loss depends on, so that each run of
// the compiled model is a training step. learningRate is a rank-0 float: make it an input to change
// it at each step. A failure stays in the scope.
func (s *Scope) Minimize(v *Variables, loss, learningRate *Tensor, options *OptimizerOptions) {
	s.ops("minimize", 0, func(c *call, scope *C.weft_scope, _ **C.weft_tensor) C.int {
		return C.weft_minimize(scope, c.variables(v), c.tensor("loss", loss),
			c.tensor("learningRate", learningRate), options.convert())
	})
}
