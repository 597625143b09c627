//! Elementwise ops and operators.

use std::ops;

use crate::{sys, DType, Operand, Value};

macro_rules! unary {
    ($($name:ident = $op:ident, $doc:literal;)*) => {$(
        #[doc = $doc]
        pub fn $name(self) -> Self {
            self.unary(sys::$op)
        }
    )*};
}

macro_rules! binary {
    ($($name:ident = $op:ident, $doc:literal;)*) => {$(
        #[doc = $doc]
        pub fn $name(self, other: impl Operand) -> Self {
            self.binary(sys::$op, other)
        }
    )*};
}

/// # Elementwise ops
///
/// The operators `+ - * / %`, `& | ^ << >>`, `-` and `!` are ops too. As in Rust, integer division
/// truncates, `%` takes the sign of its left side, and `& | ^ !` are logical for bools.
impl Value<'_> {
    unary! {
        abs = WEFT_ABS, "The absolute value.";
        sign = WEFT_SIGN, "-1, 0 or 1.";
        relu = WEFT_RELU, "0 where `x < 0`, else `x`.";
        floor = WEFT_FLOOR, "Rounds down.";
        ceil = WEFT_CEIL, "Rounds up.";
        round = WEFT_ROUND, "Rounds to the nearest integer. Unlike in Rust, halves go to even.";
        trunc = WEFT_TRUNC, "Rounds towards 0.";
        sqrt = WEFT_SQRT, "The square root.";
        rsqrt = WEFT_RSQRT, "`1 / sqrt(x)`";
        reciprocal = WEFT_RECIPROCAL, "`1 / x`";
        exp = WEFT_EXP, "e to the power of `x`.";
        expm1 = WEFT_EXPM1, "`exp(x) - 1`, accurate near 0.";
        log = WEFT_LOG, "The natural logarithm.";
        log1p = WEFT_LOG1P, "`log(1 + x)`, accurate near 0.";
        sin = WEFT_SIN, "The sine.";
        cos = WEFT_COS, "The cosine.";
        tan = WEFT_TAN, "The tangent.";
        asin = WEFT_ASIN, "The inverse sine.";
        acos = WEFT_ACOS, "The inverse cosine.";
        atan = WEFT_ATAN, "The inverse tangent.";
        sinh = WEFT_SINH, "The hyperbolic sine.";
        cosh = WEFT_COSH, "The hyperbolic cosine.";
        tanh = WEFT_TANH, "The hyperbolic tangent.";
        asinh = WEFT_ASINH, "The inverse hyperbolic sine.";
        acosh = WEFT_ACOSH, "The inverse hyperbolic cosine.";
        atanh = WEFT_ATANH, "The inverse hyperbolic tangent.";
        erf = WEFT_ERF, "The error function.";
        sigmoid = WEFT_SIGMOID, "`1 / (1 + exp(-x))`";
        softplus = WEFT_SOFTPLUS, "`log(1 + exp(x))`";
        silu = WEFT_SILU, "`x * sigmoid(x)`";
        hard_swish = WEFT_HARD_SWISH, "`x * clamp(x / 6 + 0.5, 0, 1)`";
        gelu = WEFT_GELU, "`x * (1 + erf(x / sqrt(2))) / 2`";
        gelu_tanh = WEFT_GELU_TANH, "The tanh approximation of [`gelu`](Self::gelu).";
        is_nan = WEFT_IS_NAN, "Bools that tell where it is NaN.";
        is_inf = WEFT_IS_INF, "Bools that tell where it is infinite.";
    }

    binary! {
        floor_div = WEFT_FLOOR_DIV, "The quotient, rounded down.";
        floor_mod = WEFT_MOD, "The remainder with the sign of `other`.";
        pow = WEFT_POW, "The power as in C, where `pow(NaN, 0)` and `pow(1, NaN)` are 1.";
        pow_propagate_nan = WEFT_POW_PROPAGATE_NAN, "The power, or NaN if either operand is.";
        maximum = WEFT_MAXIMUM, "The larger one, or NaN if either is.";
        minimum = WEFT_MINIMUM, "The smaller one, or NaN if either is.";
        squared_difference = WEFT_SQUARED_DIFFERENCE, "The square of `self - other`.";
        atan2 = WEFT_ATAN2, "The angle of the point with x = `other` and y = `self`.";
        prelu = WEFT_PRELU, "`x * other` where `x < 0`, else `x`.";
        equal = WEFT_EQUAL, "`self == other`, as bools.";
        not_equal = WEFT_NOT_EQUAL, "`self != other`, as bools.";
        less = WEFT_LESS, "`self < other`, as bools.";
        less_equal = WEFT_LESS_EQUAL, "`self <= other`, as bools.";
        greater = WEFT_GREATER, "`self > other`, as bools.";
        greater_equal = WEFT_GREATER_EQUAL, "`self >= other`, as bools.";
    }

    /// `if_true` where this bool value is true, else `if_false`. A number takes `if_true`'s dtype.
    pub fn select(self, if_true: Value<'_>, if_false: impl Operand) -> Self {
        let a = self.with(if_true);
        let b = if_false.handle(self.scope, if_true.dtype());
        self.scope.op(|s| unsafe { sys::weft_where(s, self.raw, a, b) })
    }

    /// Limits the values to the range from `low` to `high`.
    pub fn clamp(self, low: impl Operand, high: impl Operand) -> Self {
        let (low, high) = (self.with(low), self.with(high));
        self.scope.op(|s| unsafe { sys::weft_clamp(s, self.raw, low, high) })
    }

    /// `slope * x` where `x < 0`, else `x`.
    pub fn leaky_relu(self, slope: f32) -> Self {
        self.scope.op(|s| unsafe { sys::weft_leaky_relu(s, self.raw, slope) })
    }

    /// `alpha * (exp(x) - 1)` where `x < 0`, else `x`.
    pub fn elu(self, alpha: f32) -> Self {
        self.scope.op(|s| unsafe { sys::weft_elu(s, self.raw, alpha) })
    }

    /// `clamp(slope * x + offset, 0, 1)`
    pub fn hard_sigmoid(self, slope: f32, offset: f32) -> Self {
        self.scope.op(|s| unsafe { sys::weft_hard_sigmoid(s, self.raw, slope, offset) })
    }

    /// Converts as Rust's `as` does. Anything to bool is `x != 0`.
    pub fn cast(self, dtype: DType) -> Self {
        self.scope.op(|s| unsafe { sys::weft_cast(s, self.raw, dtype as i32) })
    }

    fn unary(self, op: sys::weft_unary_op) -> Self {
        self.scope.op(|s| unsafe { sys::weft_unary(s, op, self.raw) })
    }

    fn binary(self, op: sys::weft_binary_op, other: impl Operand) -> Self {
        let other = self.with(other);
        self.scope.op(|s| unsafe { sys::weft_binary(s, op, self.raw, other) })
    }
}

impl ops::Neg for Value<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.unary(sys::WEFT_NEG)
    }
}

impl ops::Not for Value<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self.unary(sys::WEFT_NOT)
    }
}

/// With `, f64` a float literal may stand on the left too. A second such type would leave the type
/// of `(1.0 - x).abs()` open.
macro_rules! operators {
    ($($trait:ident::$method:ident = $op:ident $(, $left:ty)?;)*) => {$(
        impl<O: Operand> ops::$trait<O> for Value<'_> {
            type Output = Self;
            fn $method(self, other: O) -> Self {
                self.binary(sys::$op, other)
            }
        }
        $(impl<'s> ops::$trait<Value<'s>> for $left {
            type Output = Value<'s>;
            fn $method(self, other: Value<'s>) -> Value<'s> {
                Value::result(other.scope, other.with(self)).binary(sys::$op, other)
            }
        })?
    )*};
}

operators! {
    Add::add = WEFT_ADD, f64;
    Sub::sub = WEFT_SUB, f64;
    Mul::mul = WEFT_MUL, f64;
    Div::div = WEFT_DIV, f64;
    Rem::rem = WEFT_FMOD;
    BitAnd::bitand = WEFT_AND;
    BitOr::bitor = WEFT_OR;
    BitXor::bitxor = WEFT_XOR;
    Shl::shl = WEFT_SHIFT_LEFT;
    Shr::shr = WEFT_SHIFT_RIGHT;
}
