// Looks like the CUDA plugin of another release.
extern "C" [[gnu::visibility("default")]] const char* opscopeCudaVersion() { return "0.0.1"; }
extern "C" [[gnu::visibility("default")]] void* opscopeCudaOpen() { return nullptr; }
