image_options = {'required': cli_option.enabled(), 'disabler': true}
image_library = static_library(
  'image',
  'exif.cc',
  'image.cc',
  'jpeg.cc',
  'png.cc',
  'pnm.cc',
  dependencies: [
    dependency('libexif', kwargs: image_options),
    dependency('libjpeg', kwargs: image_options),
    dependency('libpng', version: '>=1.6.32', kwargs: image_options),
  ],
  build_by_default: false,
  override_options: ['optimization=1'],
)
