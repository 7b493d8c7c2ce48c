#include "base/held_signals.h"

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>

namespace opscope {
namespace {

constexpr std::array heldSignals = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ};

std::mutex mutex;
int holds = 0;
std::array<struct sigaction, heldSignals.size()> earlierActions;
std::atomic<int> waiting = 0;

void remember(int signal) {
  if (signal != SIGXFSZ) waiting = signal;
}

}  // namespace

void holdSignals() {
  const std::scoped_lock lock(mutex);
  if (holds++ > 0) return;
  struct sigaction action {};
  action.sa_handler = remember;
  action.sa_flags = SA_RESTART;
  for (size_t i = 0; i < heldSignals.size(); ++i) {
    sigaction(heldSignals[i], nullptr, &earlierActions[i]);
    if (earlierActions[i].sa_handler != SIG_IGN) sigaction(heldSignals[i], &action, nullptr);  // As by nohup.
  }
}

void releaseSignals() {
  const std::scoped_lock lock(mutex);
  if (--holds > 0) return;
  for (size_t i = 0; i < heldSignals.size(); ++i) sigaction(heldSignals[i], &earlierActions[i], nullptr);
  if (const int signal = waiting.exchange(0)) raise(signal);
}

bool isSignalWaiting() { return waiting != 0; }

}  // namespace opscope
