//! Recording with variables: layers, losses, gradients and optimisers.

use crate::value::sealed::Sealed;
use crate::{ffi, sys, Model, Operand, Result, Scope, Value, Variables};

/// The first values of a [`Scope::parameter`]. Its fan-in is the product of all extents but the last.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Initializer {
    /// This number everywhere.
    Constant(f32),
    /// Uniform, from minus this number to it.
    Uniform(f32),
    /// Normal, with this standard deviation.
    Normal(f32),
    /// Normal, with this number times `sqrt(2 / fan_in)` as the standard deviation.
    He(f32),
    /// Uniform, within this number times `sqrt(6 / (fan_in + fan_out))`.
    Glorot(f32),
}

c_enum! {
    /// What [`Value::random_like`] draws from.
    Distribution {
        /// From 0 up to 1.
        Uniform = WEFT_UNIFORM,
        /// With mean 0 and variance 1.
        Normal = WEFT_NORMAL,
    }
}

/// The update rule of [`Scope::minimize`]. The rules follow PyTorch's definitions.
#[derive(Clone, Debug)]
#[must_use]
pub struct Optimizer {
    raw: sys::weft_optimizer_options,
}

impl Optimizer {
    /// Stochastic gradient descent with momentum.
    pub fn sgd() -> Self {
        Self::new(sys::WEFT_SGD)
    }

    /// Adam with decoupled weight decay.
    pub fn adamw() -> Self {
        Self::new(sys::WEFT_ADAMW)
    }

    setters! {
        /// For SGD; by default 0.9.
        momentum: f64,
        /// For AdamW; by default 0.9.
        beta1: f64,
        /// For AdamW; by default 0.999.
        beta2: f64,
        /// For AdamW; by default 1e-8.
        epsilon: f64,
        /// By default 0.
        weight_decay: f64,
        /// Scales all gradients down together to at most this L2 norm; 0, the default, does not.
        clip_norm: f64,
    }

    fn new(optimizer: sys::weft_optimizer) -> Self {
        let defaults = unsafe { ffi::defaults(sys::weft_optimizer_options_init) };
        Self { raw: sys::weft_optimizer_options { optimizer, ..defaults } }
    }
}

/// The options of [`Value::batch_norm_layer`].
#[derive(Clone, Debug)]
#[must_use]
pub struct BatchNormOptions {
    raw: sys::weft_batch_norm_options,
}

default_is_new!(BatchNormOptions);

impl BatchNormOptions {
    /// The defaults, which use the stored statistics.
    pub fn new() -> Self {
        Self { raw: unsafe { ffi::defaults(sys::weft_batch_norm_options_init) } }
    }

    setters! {
        /// Whether to use the batch's statistics, and move the stored ones towards them.
        training: bool as _,
        /// The axis of the channels; by default the last.
        axis: i32,
        /// The batch's share in the new stored statistics; by default 0.1.
        momentum: f32,
        /// By default 1e-5.
        epsilon: f32,
    }
}

/// # Training
///
/// A recording uses one set of variables, and every model compiled from it makes all of the
/// assignments recorded so far. So record an evaluation model in a scope of its own.
impl Scope {
    /// A variable's value, after the assignments recorded so far.
    pub fn variable(&self, variables: &Variables, name: &str) -> Value<'_> {
        self.try_op(|s| {
            let name = ffi::c_string("variable: name", name)?;
            Ok(unsafe { sys::weft_variable(s, variables.as_raw(), name.as_ptr()) })
        })
    }

    /// A trainable f32 [`variable`](Self::variable), which is added first if the set lacks it.
    pub fn parameter(
        &self,
        variables: &Variables,
        name: &str,
        shape: &[i64],
        initializer: Initializer,
    ) -> Value<'_> {
        let (kind, scale) = match initializer {
            Initializer::Constant(scale) => (sys::WEFT_INIT_CONSTANT, scale),
            Initializer::Uniform(scale) => (sys::WEFT_INIT_UNIFORM, scale),
            Initializer::Normal(scale) => (sys::WEFT_INIT_NORMAL, scale),
            Initializer::He(scale) => (sys::WEFT_INIT_HE, scale),
            Initializer::Glorot(scale) => (sys::WEFT_INIT_GLOROT, scale),
        };
        self.try_op(|s| {
            let name = ffi::c_string("parameter: name", name)?;
            let (set, rank) = (variables.as_raw(), shape.len());
            Ok(unsafe {
                sys::weft_parameter(s, set, name.as_ptr(), shape.as_ptr(), rank, kind, scale)
            })
        })
    }

    /// Records an assignment to a variable. Reports the scope's error, if it has one.
    pub fn assign(&self, variables: &Variables, name: &str, value: Value<'_>) -> Result<()> {
        let value = value.handle_in(self);
        self.step(|s| {
            let name = ffi::c_string("assign: name", name)?;
            Ok(unsafe { sys::weft_assign(s, variables.as_raw(), name.as_ptr(), value) } != 0)
        });
        self.check()
    }

    /// [`apply`](Self::apply), with each of a loaded model's weights replaced by the variable of
    /// that name, if the set has one.
    pub fn apply_variables(
        &self,
        model: &Model,
        variables: &Variables,
        inputs: &[Value<'_>],
    ) -> Vec<Value<'_>> {
        let (inputs, count) = (self.handles(inputs), model.output_count());
        let (model, set) = (model.as_raw(), variables.as_raw());
        self.op_with_results(count, |s, out| unsafe {
            sys::weft_model_apply_variables(
                s,
                model,
                set,
                inputs.as_ptr(),
                inputs.len(),
                out,
                count,
            )
        })
    }

    /// The gradients of the sum of `y` for each of the recorded values `xs`.
    pub fn gradients(&self, y: Value<'_>, xs: &[Value<'_>]) -> Vec<Value<'_>> {
        let (y, xs) = (y.handle_in(self), self.handles(xs));
        self.op_with_results(xs.len(), |s, out| unsafe {
            sys::weft_gradients(s, y, xs.as_ptr(), xs.len(), out)
        })
    }

    /// Records one update of each trainable variable that the scalar `loss` depends on. Each run of
    /// the compiled model is then a training step. To change the learning rate between steps, make
    /// it an input. Reports the scope's error, if it has one.
    ///
    /// ```
    /// use weft::{Context, Initializer, Optimizer, Scope, Variables};
    ///
    /// let context = Context::new()?;
    /// let (s, variables) = (Scope::new(&context)?, Variables::new(&context, 1)?);
    /// let w = s.parameter(&variables, "w", &[], Initializer::Constant(0.0));
    /// let loss = w.squared_error(3.0);
    /// s.minimize(&variables, loss, 0.25, &Optimizer::sgd().momentum(0.0))?;
    /// let step = s.compile(&[("loss", loss)])?;
    /// step.run(&[])?;
    /// assert_eq!(variables.get("w")?.get::<f32>(&[])?, 1.5);
    /// # Ok::<(), weft::Error>(())
    /// ```
    pub fn minimize(
        &self,
        variables: &Variables,
        loss: Value<'_>,
        learning_rate: impl Operand,
        optimizer: &Optimizer,
    ) -> Result<()> {
        let rate = Sealed::handle(learning_rate, self, loss.dtype());
        let (set, loss) = (variables.as_raw(), loss.handle_in(self));
        self.step(|s| Ok(unsafe { sys::weft_minimize(s, set, loss, rate, &optimizer.raw) } != 0));
        self.check()
    }
}

/// # Training
impl Value<'_> {
    /// The mean of `-log_softmax(self)[label]`, with classes on the last axis. `labels` holds i32 or
    /// i64 classes and lacks that axis, or holds probabilities of this value's dtype and shape.
    pub fn cross_entropy(self, labels: impl Operand) -> Self {
        let labels = self.with_indices(labels);
        self.scope.op(|s| unsafe { sys::weft_cross_entropy(s, self.raw, labels) })
    }

    /// The mean of the squared differences from a value of the same shape.
    pub fn squared_error(self, other: impl Operand) -> Self {
        let other = self.with(other);
        self.scope.op(|s| unsafe { sys::weft_squared_error(s, self.raw, other) })
    }

    /// The same value, with no gradient flowing back through it.
    pub fn stop_gradient(self) -> Self {
        self.scope.op(|s| unsafe { sys::weft_stop_gradient(s, self.raw) })
    }

    /// Random floats of this value's dtype and shape, different in each run.
    pub fn random_like(self, variables: &Variables, distribution: Distribution) -> Self {
        let set = variables.as_raw();
        self.scope.op(|s| unsafe { sys::weft_random_like(s, set, self.raw, distribution as i32) })
    }

    /// Zeroes each element with probability `rate`, and divides the rest by `1 - rate`.
    pub fn dropout(self, variables: &Variables, rate: f32) -> Self {
        self.scope.op(|s| unsafe { sys::weft_dropout(s, variables.as_raw(), self.raw, rate) })
    }

    /// Batch norm with the variables `NAME.scale`, `NAME.bias`, `NAME.mean` and `NAME.variance`,
    /// which are added first if the set lacks them.
    pub fn batch_norm_layer(
        self,
        variables: &Variables,
        name: &str,
        options: &BatchNormOptions,
    ) -> Self {
        self.scope.try_op(|s| {
            let (set, name) = (variables.as_raw(), ffi::c_string("batch_norm_layer: name", name)?);
            Ok(unsafe { sys::weft_batch_norm_layer(s, set, name.as_ptr(), self.raw, &options.raw) })
        })
    }
}
