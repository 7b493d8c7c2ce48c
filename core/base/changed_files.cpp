#include "base/changed_files.h"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <exception>
#include <mutex>
#include <utility>

#include "base/error.h"

namespace opscope {
namespace {

struct sigaction earlierAction;
size_t pageBytes = 0;
thread_local volatile std::sig_atomic_t* faultOfWalk = nullptr;

// Puts zeros where the file has ended, so that the walk can go on to its end and be refused there.
void onBusError(int /*signal*/, siginfo_t* fault, void* /*context*/) {
  void* page = static_cast<char*>(fault->si_addr) - reinterpret_cast<uintptr_t>(fault->si_addr) % pageBytes;
  if (faultOfWalk != nullptr && fault->si_code == BUS_ADRERR &&
      mmap(page, pageBytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED) {
    *faultOfWalk = 1;
    return;
  }
  sigaction(SIGBUS, &earlierAction, nullptr);
  raise(SIGBUS);
}

void catchBusErrors() {
  pageBytes = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  struct sigaction action {};
  action.sa_sigaction = onBusError;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, &earlierAction);
}

}  // namespace

void walkMapping(const MappedFile& file, const std::function<void()>& work) {
  static std::once_flag once;
  std::call_once(once, catchBusErrors);
  const auto requireUnchanged = [&] { file.read(Bytes()); };
  requireUnchanged();
  volatile std::sig_atomic_t faulted = 0;
  auto* const outer = std::exchange(faultOfWalk, &faulted);
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {  // A change explains it better.
    failure = std::current_exception();
  }
  faultOfWalk = outer;
  requireUnchanged();
  if (faulted != 0) malformed("a file of the model has changed while it was read; reload it");
  if (failure) std::rethrow_exception(failure);
}

}  // namespace opscope
