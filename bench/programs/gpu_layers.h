// NVIDIA's side of the GPU benchmark: f32 throughout, without TF32.
#pragma once

#include <optional>

#include "layers.h"

namespace layers {

// Each side queues a layer this often before it waits, since the wait may outlast a layer.
inline constexpr int kQueuedRuns = 16;

// Chooses the CUDA device of this name and gives the libraries' versions, or nothing without one.
std::optional<std::string> start_cuda(const std::string& device_name);
// One for each of cuDNN's algorithms that takes the convolution, in NHWC and in NCHW.
std::vector<Runner> cudnn_runners(const Problem& problem);
// For a 1x1 convolution, which is a matmul.
Runner cublas_runner(const Problem& problem);

}  // namespace layers
