// llama.cpp's side of programs/decoding.h, with llama-bench's settings. Its own argument is
// flash_attention, 0 or 1. It also makes its model:
//
//   decode_llama quantize SOURCE.gguf TARGET.gguf
#include <ggml-cpu.h>
#include <llama-cpp.h>

#include <memory>
#include <string_view>

#include "../programs/decoding.h"

namespace {

using weft_bench::DecodingJob;

class Decoder {
 public:
  explicit Decoder(const DecodingJob& job)
      : model_(
            llama_model_load_from_file(job.text("model").c_str(), llama_model_default_params())) {
    if (!model_) throw std::runtime_error("cannot load " + job.text("model"));
    llama_context_params options = llama_context_default_params();
    options.n_ctx = options.n_batch = static_cast<uint32_t>(job.length());
    options.n_threads = options.n_threads_batch = job.integer("threads");
    options.flash_attn_type = job.integer("flash_attention") != 0 ? LLAMA_FLASH_ATTN_TYPE_ENABLED
                                                                  : LLAMA_FLASH_ATTN_TYPE_DISABLED;
    context_.reset(llama_init_from_model(model_.get(), options));
    if (!context_) throw std::runtime_error("cannot make a context");
    ggml_threadpool_params pool_options = ggml_threadpool_params_default(options.n_threads);
    pool_.reset(ggml_threadpool_new(&pool_options));
    llama_attach_threadpool(context_.get(), pool_.get(), nullptr);
    batch_.reset(llama_batch_ext_init(context_.get()));
  }

  std::span<const float> feed(weft_bench::Tokens tokens) {
    llama_batch_ext_clear(batch_.get());
    int32_t last = 0;
    for (const int64_t token : tokens) {
      last = llama_batch_ext_add_token(batch_.get(), 0, static_cast<llama_token>(token));
      llama_batch_ext_set_pos(batch_.get(), last, &position_);
      ++position_;
    }
    llama_batch_ext_set_output_logits(batch_.get(), last, true);
    if (llama_process(context_.get(), LLAMA_PROCESS_TYPE_DECODE, batch_.get()) != 0) {
      throw std::runtime_error("llama_process failed");
    }
    const int32_t vocabulary = llama_vocab_n_tokens(llama_model_get_vocab(model_.get()));
    return {llama_get_logits_ith(context_.get(), -1), static_cast<size_t>(vocabulary)};
  }

  void restart() {
    llama_memory_clear(llama_get_memory(context_.get()), false);
    position_ = 0;
  }
  static void reserve() {}
  static size_t buffer_bytes() { return 0; }
  static std::string describe() { return R"("version": ")" + std::string(llama_version()) + '"'; }

 private:
  std::unique_ptr<ggml_threadpool, decltype(&ggml_threadpool_free)> pool_{nullptr,
                                                                          ggml_threadpool_free};
  llama_model_ptr model_;
  llama_context_ptr context_;
  llama_batch_ext_ptr batch_;
  llama_pos position_ = 0;
};

// The embedding gets 4 bits too, as in the file that weft runs. By default it would keep 8.
void quantize(const char* source, const char* target) {
  llama_model_quantize_params options = llama_model_quantize_default_params();
  options.ftype = LLAMA_FTYPE_MOSTLY_Q4_0;
  options.pure = true;
  if (llama_model_quantize(source, target, &options) != 0) {
    throw std::runtime_error("cannot quantise " + std::string(source));
  }
}

void print_errors(ggml_log_level level, const char* text, void* /*data*/) {
  if (level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
}

}  // namespace

int main(int argc, char** argv) {
  return weft_bench::exit_status("decode_llama", [&] {
    llama_log_set(print_errors, nullptr);
    llama_backend_init();
    if (argc == 4 && std::string_view(argv[1]) == "quantize") return quantize(argv[2], argv[3]);
    weft_bench::time_decoding<Decoder>(DecodingJob({argv + 1, argv + argc}));
  });
}
