// gguf_reference MODEL FOLDER TOKEN...: writes each named float32 tensor that llama.cpp computes to
// FOLDER/NAME. Of several with one name, the last stays. gguf_models.py builds and runs it.
#include <ggml-backend.h>
#include <llama.h>

#include <fstream>
#include <string>
#include <vector>

namespace {

bool save(ggml_tensor* tensor, bool asking, void* folder) {
  const std::string name = tensor->name;
  const bool isWanted =
      tensor->type == GGML_TYPE_F32 && ggml_is_contiguous(tensor) && name.find(' ') == std::string::npos;
  if (asking || !isWanted) return isWanted || !asking;
  std::vector<char> bytes(ggml_nbytes(tensor));
  ggml_backend_tensor_get(tensor, bytes.data(), 0, bytes.size());
  std::ofstream(static_cast<const char*>(folder) + ("/" + name), std::ios::binary)
      .write(bytes.data(), bytes.size());
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  ggml_backend_load_all();
  llama_model* model = llama_model_load_from_file(argv[1], llama_model_default_params());
  if (model == nullptr) return 1;
  llama_context_params options = llama_context_default_params();
  options.n_ctx = 512;
  options.n_threads = options.n_threads_batch = 1;
  // By default, attention is computed in float16.
  options.type_k = options.type_v = GGML_TYPE_F32;
  options.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_DISABLED;
  options.cb_eval = save;
  options.cb_eval_user_data = argv[2];
  llama_context* context = llama_init_from_model(model, options);
  if (context == nullptr) return 1;
  llama_batch batch = llama_batch_init(argc, 0, 1);
  for (int i = 0; i + 3 < argc; batch.n_tokens = ++i) {
    batch.token[i] = std::stoi(argv[i + 3]);
    batch.pos[i] = i;
    batch.n_seq_id[i] = 1;
    batch.seq_id[i][0] = 0;
    batch.logits[i] = 1;
  }
  return llama_decode(context, batch);
}
