package weft

// #include <weft/weft.h>
import "C"

import "image"

// PixelFormat is how a camera's frame is stored. Its planes are U8 tensors, whose rows may have any
// pitch.
type PixelFormat int32

// The formats.
const (
	PixelsRGB  PixelFormat = C.WEFT_PIXELS_RGB  // [H,W,3]
	PixelsBGR  PixelFormat = C.WEFT_PIXELS_BGR  // [H,W,3]
	PixelsGray PixelFormat = C.WEFT_PIXELS_GRAY // [H,W]
	PixelsRGBA PixelFormat = C.WEFT_PIXELS_RGBA // [H,W,4]
	PixelsBGRA PixelFormat = C.WEFT_PIXELS_BGRA // [H,W,4]
	PixelsYUYV PixelFormat = C.WEFT_PIXELS_YUYV // [H,W,2]
	PixelsNV12 PixelFormat = C.WEFT_PIXELS_NV12 // [H,W] and [H/2,W/2,2]; or both as [H*3/2,W]
	PixelsNV21 PixelFormat = C.WEFT_PIXELS_NV21 // the same, with V before U
	PixelsI420 PixelFormat = C.WEFT_PIXELS_I420 // [H,W], [H/2,W/2] and [H/2,W/2]
)

// YUVStandard says which colours a YUV frame's bytes stand for.
type YUVStandard int32

// The standards. Without Full, luma runs from 16 to 235.
const (
	BT601     YUVStandard = C.WEFT_YUV_BT601
	BT601Full YUVStandard = C.WEFT_YUV_BT601_FULL
	BT709     YUVStandard = C.WEFT_YUV_BT709
	BT709Full YUVStandard = C.WEFT_YUV_BT709_FULL
)

// Fit is what happens to a frame of another shape than the result.
type Fit int32

// The fits.
const (
	FitStretch   Fit = C.WEFT_FIT_STRETCH
	FitLetterbox Fit = C.WEFT_FIT_LETTERBOX // all of it is kept, between two bars
	FitCrop      Fit = C.WEFT_FIT_CROP      // its middle fills the result
)

// FrameOptions are the options of [Scope.FrameToInput].
type FrameOptions struct {
	Format        PixelFormat
	YUV           YUVStandard
	Region        image.Rectangle // of the frame; default: all of it
	Fit           Fit
	Interpolation Interpolation
	Antialias     bool
	Fill          float32     // of a letterbox's bars, from 0 to 255
	Channels      PixelFormat // of the result: PixelsRGB, PixelsBGR or PixelsGray
	ChannelsLast  bool        // NHWC in place of NCHW
	Mean          [3]float32  // the result is (pixel - Mean) / Deviation, for pixels from 0 to 255
	Deviation     *[3]float32 // default 255
	DType         DType       // F32, the default, U8 or I8
	Scale         *float32    // of U8 or I8; default 1/255
	ZeroPoint     int
}

func (options *FrameOptions) convert(c *call) *C.weft_frame_options {
	given := orZero(options)
	var o C.weft_frame_options
	C.weft_frame_options_init(&o, C.sizeof_weft_frame_options)
	o.format = C.weft_pixel_format(given.Format)
	o.yuv = C.weft_yuv_standard(given.YUV)
	region := given.Region
	for i, value := range []int{region.Min.X, region.Min.Y, region.Dx(), region.Dy()} {
		o.region[i] = c.int32("Region", value)
	}
	o.fit = C.weft_fit(given.Fit)
	o.interpolation = C.weft_interpolation(given.Interpolation)
	o.antialias = flag(given.Antialias)
	o.fill = C.float(given.Fill)
	o.channels = C.weft_pixel_format(given.Channels)
	if given.ChannelsLast {
		o.data_format = C.WEFT_NHWC
	}
	for i, mean := range given.Mean {
		o.mean[i] = C.float(mean)
		if given.Deviation != nil {
			o.deviation[i] = C.float(given.Deviation[i])
		}
	}
	if given.DType != 0 {
		o.dtype = C.weft_dtype(given.DType)
	}
	setIfGiven((*float32)(&o.scale), given.Scale)
	o.zero_point = c.int32("ZeroPoint", given.ZeroPoint)
	return &o
}

// FrameToInput converts, crops, resizes and normalises a camera's frame, in one pass.
func (s *Scope) FrameToInput(height, width int, options *FrameOptions, planes ...*Tensor) *Tensor {
	return s.op("frame_to_input", func(c *call, scope *C.weft_scope) *C.weft_tensor {
		return C.weft_frame_to_input(scope, c.tensors("one of the planes", planes), count(planes),
			C.int64_t(height), C.int64_t(width), options.convert(c))
	})
}

// FramePlacement tells which rectangle of the frame fills which of the result.
func FramePlacement(frameHeight, frameWidth, height, width int, options *FrameOptions) (source, target image.Rectangle, err error) {
	var from, to [4]C.int32_t
	err = do("frame_placement", func(c *call) {
		c.check(C.weft_frame_placement(C.int64_t(frameHeight), C.int64_t(frameWidth),
			C.int64_t(height), C.int64_t(width), options.convert(c), &from[0], &to[0]))
	})
	rectangle := func(r [4]C.int32_t) image.Rectangle {
		return image.Rect(int(r[0]), int(r[1]), int(r[0]+r[2]), int(r[1]+r[3]))
	}
	return rectangle(from), rectangle(to), err
}
