package weft

// #include <weft/weft.h>
import "C"

// DataFormat is the order of the axes of images.
type DataFormat int32

// The formats.
const (
	NHWC DataFormat = C.WEFT_NHWC
	NCHW DataFormat = C.WEFT_NCHW
)

// FilterFormat is the order of the axes of a convolution's filter.
type FilterFormat int32

// The formats.
const (
	HWIO FilterFormat = C.WEFT_HWIO // [KH, KW, C / groups, O]
	OIHW FilterFormat = C.WEFT_OIHW // [O, C / groups, KH, KW]
	HWCM FilterFormat = C.WEFT_HWCM // depthwise [KH, KW, C, multiplier]; Groups is unused
)

// Padding says how far windows reach beyond an image.
type Padding int32

// The kinds of padding.
const (
	PaddingValid     Padding = C.WEFT_PADDING_VALID
	PaddingExplicit  Padding = C.WEFT_PADDING_EXPLICIT   // the amounts in Pads
	PaddingSame      Padding = C.WEFT_PADDING_SAME       // ceil(n / stride) outputs; the odd pixel goes after
	PaddingSameLower Padding = C.WEFT_PADDING_SAME_LOWER // the odd pixel goes before
)

// ConvOptions are the options of a convolution and of its gradients.
type ConvOptions struct {
	DataFormat   DataFormat
	FilterFormat FilterFormat
	Padding      Padding
	Pads         [4]int64 // top, bottom, left, right; only with PaddingExplicit
	Strides      [2]int64 // height, width; default 1
	Dilations    [2]int64 // default 1
	Groups       int64    // default 1
	DirectOnly   bool     // plain sums, never Winograd
}

func (options *ConvOptions) convert() *C.weft_conv_options {
	given := orZero(options)
	var o C.weft_conv_options
	C.weft_conv_options_init(&o, C.sizeof_weft_conv_options)
	o.data_format = C.weft_data_format(given.DataFormat)
	o.filter_format = C.weft_filter_format(given.FilterFormat)
	o.padding = C.weft_padding(given.Padding)
	override(o.pads[:], given.Pads[:])
	override(o.strides[:], given.Strides[:])
	override(o.dilations[:], given.Dilations[:])
	o.groups = C.int64_t(orOne(given.Groups))
	o.direct_only = flag(given.DirectOnly)
	return &o
}

// override replaces each default for which a value other than zero is given.
func override(defaults []C.int64_t, given []int64) {
	for i, value := range given {
		if value != 0 {
			defaults[i] = C.int64_t(value)
		}
	}
}

func (c *call) imageShape(argument string, shape []int64) *C.int64_t {
	c.requireLength(argument, len(shape), 4)
	return int64s(shape)
}

// Conv2D correlates float images with filter (not flipped) and adds bias, which may be nil.
func (s *Scope) Conv2D(x, filter, bias *Tensor, options *ConvOptions) *Tensor {
	return s.op("conv2d", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_conv2d(scope, c.tensor("x", x), c.tensor("filter", filter),
			c.optionalTensor("bias", bias), options.convert())
	})
}

// Conv2DBackpropInput returns the gradient for x, which is also transposed convolution. options
// are the forward ones. The batch in inputShape may be [DimKeep], for that of dy.
func (s *Scope) Conv2DBackpropInput(dy, filter *Tensor, inputShape []int64, options *ConvOptions) *Tensor {
	return s.op("conv2d_backprop_input", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_conv2d_backprop_input(scope, c.tensor("dy", dy), c.tensor("filter", filter),
			c.imageShape("inputShape", inputShape), options.convert())
	})
}

// Conv2DBackpropFilter returns the gradient for the filter.
func (s *Scope) Conv2DBackpropFilter(x, dy *Tensor, filterShape []int64, options *ConvOptions) *Tensor {
	return s.op("conv2d_backprop_filter", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_conv2d_backprop_filter(scope, c.tensor("x", x), c.tensor("dy", dy),
			c.imageShape("filterShape", filterShape), options.convert())
	})
}

// Conv2DBackpropBias returns the gradient for the bias.
func (s *Scope) Conv2DBackpropBias(dy *Tensor, options *ConvOptions) *Tensor {
	return s.op("conv2d_backprop_bias", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_conv2d_backprop_bias(scope, c.tensor("dy", dy), options.convert())
	})
}

// PoolOptions are the options of pooling and of its gradients.
type PoolOptions struct {
	Window          [2]int64 // height, width; required
	DataFormat      DataFormat
	Padding         Padding
	Pads            [4]int64 // top, bottom, left, right; only with PaddingExplicit
	Strides         [2]int64 // default 1
	Dilations       [2]int64 // default 1
	CeilMode        bool     // round the output size up, as ONNX does
	CountIncludePad bool     // averages: the divisor counts taps on padding too
}

func (options *PoolOptions) convert() *C.weft_pool_options {
	given := orZero(options)
	var o C.weft_pool_options
	C.weft_pool_options_init(&o, C.sizeof_weft_pool_options)
	override(o.window[:], given.Window[:])
	o.data_format = C.weft_data_format(given.DataFormat)
	o.padding = C.weft_padding(given.Padding)
	override(o.pads[:], given.Pads[:])
	override(o.strides[:], given.Strides[:])
	override(o.dilations[:], given.Dilations[:])
	o.ceil_mode = flag(given.CeilMode)
	o.count_include_pad = flag(given.CountIncludePad)
	return &o
}

// MaxPool returns the largest of each window's in-image taps, or NaN if any is.
func (s *Scope) MaxPool(x *Tensor, options *PoolOptions) *Tensor {
	return s.op("max_pool", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_max_pool(scope, c.tensor("x", x), options.convert())
	})
}

// AvgPool returns the mean of each window's in-image taps.
func (s *Scope) AvgPool(x *Tensor, options *PoolOptions) *Tensor {
	return s.op("avg_pool", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_avg_pool(scope, c.tensor("x", x), options.convert())
	})
}

// MaxPoolGrad adds each dy to its window's first maximum.
func (s *Scope) MaxPoolGrad(x, dy *Tensor, options *PoolOptions) *Tensor {
	return s.op("max_pool_grad", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_max_pool_grad(scope, c.tensor("x", x), c.tensor("dy", dy), options.convert())
	})
}

// AvgPoolGrad spreads each dy over its window; inputShape is as for Conv2DBackpropInput.
func (s *Scope) AvgPoolGrad(dy *Tensor, inputShape []int64, options *PoolOptions) *Tensor {
	return s.op("avg_pool_grad", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_avg_pool_grad(scope, c.tensor("dy", dy), c.imageShape("inputShape", inputShape),
			options.convert())
	})
}

// LRNParameters define local response normalisation along Axis. No field has a default.
//
//	y[c] = x[c] * (Bias + Scale * sum of x[k]^2 for k in [c - Below, c + Above]) ^ -Beta
type LRNParameters struct {
	Axis  int
	Below int64
	Above int64
	Bias  float32
	Scale float32
	Beta  float32
}

// TensorFlowLRN returns TensorFlow's defaults: the last axis, 5 channels to each side, bias 1, scale
// 1 and beta 0.5.
func TensorFlowLRN() LRNParameters {
	var o C.weft_lrn_options
	C.weft_lrn_options_init(&o, C.sizeof_weft_lrn_options)
	return lrnParameters(o)
}

// ONNXLRN returns ONNX's form: axis 1, a window of size channels, bias 1, scale alpha / size and
// beta 0.75.
func ONNXLRN(size int64, alpha float32) LRNParameters {
	var o C.weft_lrn_options
	C.weft_lrn_options_init_onnx(&o, C.sizeof_weft_lrn_options, C.int64_t(size), C.float(alpha))
	return lrnParameters(o)
}

func lrnParameters(o C.weft_lrn_options) LRNParameters {
	return LRNParameters{
		Axis:  int(o.axis),
		Below: int64(o.below),
		Above: int64(o.above),
		Bias:  float32(o.bias),
		Scale: float32(o.scale),
		Beta:  float32(o.beta),
	}
}

func (given LRNParameters) convert(c *call) *C.weft_lrn_options {
	var o C.weft_lrn_options
	C.weft_lrn_options_init(&o, C.sizeof_weft_lrn_options)
	o.axis = c.int32("Axis", given.Axis)
	o.below, o.above = C.int64_t(given.Below), C.int64_t(given.Above)
	o.bias, o.scale, o.beta = C.float(given.Bias), C.float(given.Scale), C.float(given.Beta)
	return &o
}

// LRN normalises each element by the squares of its neighbours.
func (s *Scope) LRN(x *Tensor, parameters LRNParameters) *Tensor {
	return s.op("lrn", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_lrn(scope, c.tensor("x", x), parameters.convert(c))
	})
}

// LRNGrad returns the gradient for x, given the forward output y.
func (s *Scope) LRNGrad(x, y, dy *Tensor, parameters LRNParameters) *Tensor {
	return s.op("lrn_grad", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_lrn_grad(scope, c.tensor("x", x), c.tensor("y", y), c.tensor("dy", dy),
			parameters.convert(c))
	})
}

// BatchNorm returns (x - mean) / sqrt(variance + epsilon) * scale + bias, with four vectors along
// axis.
func (s *Scope) BatchNorm(x, scale, bias, mean, variance *Tensor, axis int, epsilon float32) *Tensor {
	return s.op("batch_norm", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_batch_norm(scope, c.tensor("x", x), c.tensor("scale", scale), c.tensor("bias", bias),
			c.tensor("mean", mean), c.tensor("variance", variance), c.int32("axis", axis), C.float(epsilon))
	})
}

// Interpolation is the filter of a resize.
type Interpolation int32

// The filters.
const (
	Linear  Interpolation = C.WEFT_LINEAR
	Nearest Interpolation = C.WEFT_NEAREST
	Cubic   Interpolation = C.WEFT_CUBIC
)

// Coordinates says where output i of m lies among n inputs.
type Coordinates int32

// The conventions.
const (
	HalfPixel    Coordinates = C.WEFT_HALF_PIXEL    // (i + 0.5) * n / m - 0.5
	Asymmetric   Coordinates = C.WEFT_ASYMMETRIC    // i * n / m
	AlignCorners Coordinates = C.WEFT_ALIGN_CORNERS // i * (n - 1) / (m - 1)
)

// ResizeOptions are the options of [Scope.Resize] and [Batch.Resize].
type ResizeOptions struct {
	Interpolation    Interpolation
	Coordinates      Coordinates
	Antialias        bool     // widen the filter when shrinking
	CubicCoefficient *float32 // default -0.75
}

func (options *ResizeOptions) convert() *C.weft_resize_options {
	given := orZero(options)
	var o C.weft_resize_options
	C.weft_resize_options_init(&o, C.sizeof_weft_resize_options)
	o.interpolation = C.weft_interpolation(given.Interpolation)
	o.coordinates = C.weft_coordinates(given.Coordinates)
	o.antialias = flag(given.Antialias)
	setIfGiven((*float32)(&o.cubic_coefficient), given.CubicCoefficient)
	return &o
}

// Resize resamples x to shape, in which [DimKeep] is allowed.
func (s *Scope) Resize(x *Tensor, shape []int64, options *ResizeOptions) *Tensor {
	return s.op("resize", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_resize(scope, c.tensor("x", x), int64s(shape), count(shape), options.convert())
	})
}
