"""Recordings, from which models and training steps are compiled."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from numpy.typing import DTypeLike

from . import _native
from ._tensor import Operand, Place, Tensor, wrap
from ._types import Handle, constant_of, dtype_constant
from .context import Context, context_for
from .errors import InvalidArgumentError
from .model import Model, Precision, compile_options
from .variables import Variables

Initializer = Literal["constant", "uniform", "normal", "he", "glorot"]
Distribution = Literal["uniform", "normal"]
Optimizer = Literal["sgd", "adamw"]


class Recording:
    """Ops on its inputs are recorded, and `compile` makes a model of them.

    Training needs `variables`, whose device the recording then takes. After an op has failed, the
    recording is spoiled and gives that error again.
    """

    def __init__(
        self,
        variables: Variables | None = None,
        device: str | Context | None = None,
        *,
        threads: int = 0,
    ) -> None:
        own = "cpu" if variables is None else variables.context
        self.context = context_for(own if device is None else device, threads)
        self.variables = variables
        self._scope: Handle = _native.weft_scope_create(self.context._handle)

    def input(
        self, name: str, dtype: DTypeLike, shape: Sequence[int | str | tuple[str, int]]
    ) -> Tensor:
        """A name in `shape` is a dynamic axis. Its example extent is 2, or is paired with it."""
        axes = [
            (x, 2) if isinstance(x, str) else x if isinstance(x, tuple) else (None, x)
            for x in shape
        ]
        names, examples = [axis[0] for axis in axes], [axis[1] for axis in axes]
        arguments = (name, dtype_constant(dtype), examples, names, len(axes))
        return Place((), self).call(_native.weft_input, *arguments)

    def compile(
        self,
        outputs: Tensor | Sequence[Tensor] | Mapping[str, Tensor],
        *,
        precision: Precision = "default",
        optimize: bool = True,
        direct_convolution: bool = False,
        half_storage: bool = False,
    ) -> Model:
        """Each run of the model also makes the assignments and updates recorded so far."""
        names = list(outputs) if isinstance(outputs, Mapping) else None
        listed = outputs.values() if isinstance(outputs, Mapping) else outputs
        handles = Place([listed] if isinstance(listed, Tensor) else list(listed), self).handles()
        options = compile_options(precision, optimize, direct_convolution, half_storage)
        handle = _native.weft_model_compile(self._scope, handles, names, len(handles), options)
        return Model.__new__(Model)._adopt(handle, self.context)

    def _set(self) -> Handle:
        if self.variables is None:
            raise InvalidArgumentError("this needs variables: make it as Recording(variables)")
        return self.variables._handle

    def _with_variables(self, function: Any, *arguments: Any) -> Tensor:
        return Place((), self).call(function, self._set(), *arguments)

    def parameter(
        self,
        name: str,
        shape: Sequence[int],
        initializer: Initializer = "glorot",
        scale: float = 1.0,
    ) -> Tensor:
        """A trainable float32 variable, which is added first if the set lacks it."""
        constant = constant_of("initializer", initializer, Initializer)
        return self._with_variables(
            _native.weft_parameter, name, shape, len(shape), constant, scale
        )

    def variable(self, name: str) -> Tensor:
        return self._with_variables(_native.weft_variable, name)

    def assign(self, name: str, value: Operand) -> None:
        handle = wrap(self.context, value, self.variable(name).dtype)
        _native.weft_assign(self._scope, self._set(), name, handle)

    def random_like(self, like: Operand, distribution: Distribution = "uniform") -> Tensor:
        constant = constant_of("distribution", distribution, Distribution)
        return self._with_variables(_native.weft_random_like, wrap(self.context, like), constant)

    def dropout(self, x: Operand, rate: float) -> Tensor:
        return self._with_variables(_native.weft_dropout, wrap(self.context, x), rate)

    def batch_norm(
        self,
        name: str,
        x: Operand,
        *,
        training: bool,
        axis: int = -1,
        momentum: float = 0.1,
        epsilon: float = 1e-5,
    ) -> Tensor:
        """With the variables NAME.scale, NAME.bias, NAME.mean and NAME.variance."""
        options = {"training": training, "axis": axis, "momentum": momentum, "epsilon": epsilon}
        return self._with_variables(
            _native.weft_batch_norm_layer, name, wrap(self.context, x), options
        )

    def gradients(self, y: Tensor, xs: Sequence[Tensor]) -> list[Tensor]:
        """Of the sum of y."""
        place = Place([y, *xs], self)
        of, *handles = place.handles()
        return list(
            map(place.result, _native.weft_gradients(self._scope, of, handles, len(xs), len(xs)))
        )

    def minimize(
        self,
        loss: Tensor,
        learning_rate: Operand,
        optimizer: Optimizer = "sgd",
        *,
        momentum: float = 0.9,
        betas: tuple[float, float] = (0.9, 0.999),
        epsilon: float = 1e-8,
        weight_decay: float = 0.0,
        clip_norm: float = 0.0,
    ) -> None:
        """Records one update of each trainable variable that the loss depends on."""
        options = {
            "optimizer": constant_of("optimizer", optimizer, Optimizer),
            "momentum": momentum,
            "beta1": betas[0],
            "beta2": betas[1],
            "epsilon": epsilon,
            "weight_decay": weight_decay,
            "clip_norm": clip_norm,
        }
        rate = wrap(self.context, learning_rate, "float32")
        _native.weft_minimize(self._scope, self._set(), wrap(self.context, loss), rate, options)
