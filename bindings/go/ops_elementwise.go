package weft

// #include <weft/weft.h>
import "C"

// UnaryOp is an elementwise function of one tensor. NaN gives NaN unless stated.
type UnaryOp int32

// The ops of [Scope.Unary].
const (
	// Any number.
	Neg  UnaryOp = C.WEFT_NEG
	Abs  UnaryOp = C.WEFT_ABS
	Sign UnaryOp = C.WEFT_SIGN
	ReLU UnaryOp = C.WEFT_RELU // x < 0 ? 0 : x

	// Floats.
	Floor      UnaryOp = C.WEFT_FLOOR
	Ceil       UnaryOp = C.WEFT_CEIL
	Round      UnaryOp = C.WEFT_ROUND // halves go to even
	Trunc      UnaryOp = C.WEFT_TRUNC
	Sqrt       UnaryOp = C.WEFT_SQRT
	Rsqrt      UnaryOp = C.WEFT_RSQRT
	Reciprocal UnaryOp = C.WEFT_RECIPROCAL
	Exp        UnaryOp = C.WEFT_EXP
	Expm1      UnaryOp = C.WEFT_EXPM1
	Log        UnaryOp = C.WEFT_LOG
	Log1P      UnaryOp = C.WEFT_LOG1P
	Sin        UnaryOp = C.WEFT_SIN
	Cos        UnaryOp = C.WEFT_COS
	Tan        UnaryOp = C.WEFT_TAN
	Asin       UnaryOp = C.WEFT_ASIN
	Acos       UnaryOp = C.WEFT_ACOS
	Atan       UnaryOp = C.WEFT_ATAN
	Sinh       UnaryOp = C.WEFT_SINH
	Cosh       UnaryOp = C.WEFT_COSH
	Tanh       UnaryOp = C.WEFT_TANH
	Asinh      UnaryOp = C.WEFT_ASINH
	Acosh      UnaryOp = C.WEFT_ACOSH
	Atanh      UnaryOp = C.WEFT_ATANH
	Erf        UnaryOp = C.WEFT_ERF
	Sigmoid    UnaryOp = C.WEFT_SIGMOID
	Softplus   UnaryOp = C.WEFT_SOFTPLUS   // log(1 + exp(x))
	SiLU       UnaryOp = C.WEFT_SILU       // x * sigmoid(x)
	HardSwish  UnaryOp = C.WEFT_HARD_SWISH // x * clamp(x / 6 + 0.5, 0, 1)
	GELU       UnaryOp = C.WEFT_GELU       // x * (1 + erf(x / sqrt(2))) / 2
	GELUTanh   UnaryOp = C.WEFT_GELU_TANH  // its tanh approximation

	// Floats, giving bool.
	IsNaN UnaryOp = C.WEFT_IS_NAN
	IsInf UnaryOp = C.WEFT_IS_INF

	// Logical for bool, bitwise for integers.
	Not UnaryOp = C.WEFT_NOT
)

// BinaryOp is an elementwise function of two tensors. NaN gives NaN unless stated; integers wrap.
type BinaryOp int32

// The ops of [Scope.Binary].
const (
	// Any number; an integer divisor of 0 gives 0.
	Add               BinaryOp = C.WEFT_ADD
	Sub               BinaryOp = C.WEFT_SUB
	Mul               BinaryOp = C.WEFT_MUL
	Div               BinaryOp = C.WEFT_DIV               // integers truncate
	FloorDiv          BinaryOp = C.WEFT_FLOOR_DIV         // rounds down
	Mod               BinaryOp = C.WEFT_MOD               // takes the sign of b
	Fmod              BinaryOp = C.WEFT_FMOD              // takes the sign of a
	Pow               BinaryOp = C.WEFT_POW               // as C: pow(NaN, 0) and pow(1, NaN) are 1
	PowPropagateNaN   BinaryOp = C.WEFT_POW_PROPAGATE_NAN // any NaN operand gives NaN
	Maximum           BinaryOp = C.WEFT_MAXIMUM           // -0 orders below +0
	Minimum           BinaryOp = C.WEFT_MINIMUM
	SquaredDifference BinaryOp = C.WEFT_SQUARED_DIFFERENCE

	// Floats.
	Atan2 BinaryOp = C.WEFT_ATAN2 // the angle of the point (x = b, y = a)
	PReLU BinaryOp = C.WEFT_PRELU // a < 0 ? a * b : a

	// Any dtype, giving bool; with a NaN only NotEqual is true.
	Equal        BinaryOp = C.WEFT_EQUAL
	NotEqual     BinaryOp = C.WEFT_NOT_EQUAL
	Less         BinaryOp = C.WEFT_LESS
	LessEqual    BinaryOp = C.WEFT_LESS_EQUAL
	Greater      BinaryOp = C.WEFT_GREATER
	GreaterEqual BinaryOp = C.WEFT_GREATER_EQUAL

	// Logical for bool, bitwise for integers.
	And BinaryOp = C.WEFT_AND
	Or  BinaryOp = C.WEFT_OR
	Xor BinaryOp = C.WEFT_XOR

	// Integers; a count outside [0, bits) shifts everything out; signed right shifts keep the sign.
	ShiftLeft  BinaryOp = C.WEFT_SHIFT_LEFT
	ShiftRight BinaryOp = C.WEFT_SHIFT_RIGHT
)

// Unary applies op to each element.
func (s *Scope) Unary(op UnaryOp, x *Tensor) *Tensor {
	return s.op("unary", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_unary(scope, C.weft_unary_op(op), c.tensor("x", x))
	})
}

// Binary applies op to each pair of elements.
func (s *Scope) Binary(op BinaryOp, a, b *Tensor) *Tensor {
	return s.op("binary", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_binary(scope, C.weft_binary_op(op), c.tensor("a", a), c.tensor("b", b))
	})
}

// Add returns a + b.
func (s *Scope) Add(a, b *Tensor) *Tensor { return s.Binary(Add, a, b) }

// Sub returns a - b.
func (s *Scope) Sub(a, b *Tensor) *Tensor { return s.Binary(Sub, a, b) }

// Mul returns a * b.
func (s *Scope) Mul(a, b *Tensor) *Tensor { return s.Binary(Mul, a, b) }

// Div returns a / b.
func (s *Scope) Div(a, b *Tensor) *Tensor { return s.Binary(Div, a, b) }

// Where returns a where the bool condition holds, and b elsewhere.
func (s *Scope) Where(condition, a, b *Tensor) *Tensor {
	return s.op("where", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_where(scope, c.tensor("condition", condition), c.tensor("a", a), c.tensor("b", b))
	})
}

// Clamp limits x to the range from low to high. Either bound may be nil.
func (s *Scope) Clamp(x, low, high *Tensor) *Tensor {
	return s.op("clamp", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_clamp(scope, c.tensor("x", x), c.optionalTensor("low", low), c.optionalTensor("high", high))
	})
}

// LeakyReLU returns slope * x where x < 0, and x elsewhere.
func (s *Scope) LeakyReLU(x *Tensor, slope float32) *Tensor {
	return s.op("leaky_relu", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_leaky_relu(scope, c.tensor("x", x), C.float(slope))
	})
}

// ELU returns alpha * (exp(x) - 1) where x < 0, and x elsewhere.
func (s *Scope) ELU(x *Tensor, alpha float32) *Tensor {
	return s.op("elu", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_elu(scope, c.tensor("x", x), C.float(alpha))
	})
}

// HardSigmoid returns clamp(slope * x + offset, 0, 1).
func (s *Scope) HardSigmoid(x *Tensor, slope, offset float32) *Tensor {
	return s.op("hard_sigmoid", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_hard_sigmoid(scope, c.tensor("x", x), C.float(slope), C.float(offset))
	})
}

// Cast converts the elements. Float to integer truncates and saturates, with NaN as 0; integer to
// integer wraps; anything to float rounds to nearest even; anything to bool is x != 0.
func (s *Scope) Cast(x *Tensor, dtype DType) *Tensor {
	return s.op("cast", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_cast(scope, c.tensor("x", x), C.weft_dtype(dtype))
	})
}
