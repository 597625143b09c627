// Stand-ins that let the library link while kernels are missing.
#include "src/cpu/kernels.h"
namespace weft::cpu {
[[gnu::weak]] KernelPtr prepare(const Lrn&, const KernelSpec&, const Machine&) { return nullptr; }
[[gnu::weak]] KernelPtr prepare(const LrnGrad&, const KernelSpec&, const Machine&) { return nullptr; }
[[gnu::weak]] KernelPtr prepare(const Reduce&, const KernelSpec&, const Machine&) { return nullptr; }
[[gnu::weak]] KernelPtr prepare(const ArgReduce&, const KernelSpec&, const Machine&) { return nullptr; }
[[gnu::weak]] KernelPtr prepare(const Softmax&, const KernelSpec&, const Machine&) { return nullptr; }
[[gnu::weak]] KernelPtr prepare(const Scan&, const KernelSpec&, const Machine&) { return nullptr; }
[[gnu::weak]] KernelPtr prepare(const TopK&, const KernelSpec&, const Machine&) { return nullptr; }
}
