#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <cstring>
#include <list>
#include <numeric>
#include <thread>

#include "base/error.h"
#include "base/files.h"
#include "base/system_limits.h"
#include "diagram/layout/layers.h"
#include "diagram/layout/piece.h"

// Graphviz is not thread-safe, cannot be cancelled and sometimes aborts, so it runs in child processes.
// app/layout/main.cpp describes what they read and write.
namespace opscope::diagram {
namespace {

constexpr size_t slotsWorthAProcess = 150;
constexpr int cancelCheckMs = 50;

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {
    if (number < 0) systemError("cannot start the layout");
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  int number() const { return number_; }

 private:
  int number_;
};

void append(std::vector<int32_t>& message, const Piece& piece) {
  message.insert(message.end(),
                 {static_cast<int32_t>(piece.rankSizes.size()), static_cast<int32_t>(piece.widths.size()),
                  static_cast<int32_t>(piece.joins.size()), static_cast<int32_t>(slotSpacing)});
  message.insert(message.end(), piece.rankSizes.begin(), piece.rankSizes.end());
  message.insert(message.end(), piece.widths.begin(), piece.widths.end());
  for (const Piece::Join& join : piece.joins)
    message.insert(message.end(), {join.upper, join.lower, join.weight});
}

// One run of the layout program.
class Child {
 public:
  Child(const std::vector<const Piece*>& pieces, std::vector<size_t> indices) : share(std::move(indices)) {
    std::vector<int32_t> message;
    for (const size_t index : share) append(message, *pieces[index]);
    // A file in memory holds any amount without a reader, where a pipe would block.
    const Descriptor input(memfd_create("opscope-layout", MFD_CLOEXEC));
    const size_t bytes = message.size() * sizeof(int32_t);
    if (pwrite(input.number(), message.data(), bytes, 0) != static_cast<ssize_t>(bytes))
      systemError("cannot start the layout");
    std::array<int, 2> ends = {-1, -1};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) systemError("cannot start the layout");
    output_.emplace(ends[0]);
    spawn(input, Descriptor(ends[1]));
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  ~Child() {
    kill(process_, SIGKILL);
    waitpid(process_, nullptr, 0);
  }

  int descriptor() const { return output_->number(); }

  // False once the program has ended.
  bool readSome() {
    std::array<char, 16384> buffer;
    const ssize_t count = read(descriptor(), buffer.data(), buffer.size());
    if (count > 0) answer.append(buffer.data(), count);
    return count > 0 || (count < 0 && errno == EINTR);
  }

  std::vector<size_t> share;  // Its pieces, in order.
  std::string answer;

 private:
  void spawn(const Descriptor& input, const Descriptor& output) {
    std::string program = installedPath("bin/opscope-layout");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input.number(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output.number(), STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    const std::array<char*, 2> arguments = {program.data(), nullptr};
    const int error = posix_spawn(&process_, program.c_str(), &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    errno = error;
    if (error != 0) systemError("cannot start " + program);
  }

  std::optional<Descriptor> output_;
  pid_t process_ = 0;
};

// Deals the pieces out, largest first, each to the child with the least to do.
std::vector<std::vector<size_t>> sharesOf(const std::vector<const Piece*>& pieces) {
  std::vector<size_t> order(pieces.size());
  std::iota(order.begin(), order.end(), 0);
  const auto slots = [&](size_t index) { return pieces[index]->widths.size(); };
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return slots(a) > slots(b); });
  size_t total = 0;
  for (const size_t index : order) total += slots(index);
  const size_t cores = usableCores();
  std::vector<std::vector<size_t>> shares(std::min({cores, pieces.size(), 1 + total / slotsWorthAProcess}));
  std::vector<double> loads(shares.size());
  for (const size_t index : order) {
    const auto idlest = std::min_element(loads.begin(), loads.end());
    *idlest += std::pow(slots(index), 1.5);
    shares[idlest - loads.begin()].push_back(index);
  }
  return shares;
}

// Takes in what a child answered. Gives the pieces after the one that it failed on, if it did.
std::vector<size_t> collect(const Child& child, const std::vector<const Piece*>& pieces,
                            std::vector<std::optional<Positions>>& results) {
  std::string_view answer = child.answer;
  if (answer.empty())
    throw Error(ErrorKind::System,
                "opscope-layout does not run; is Graphviz installed, with its dot plugin?");
  answer.remove_prefix(1);
  for (auto index = child.share.begin(); index != child.share.end(); ++index) {
    Positions positions(pieces[*index]->widths.size());
    const size_t bytes = positions.size() * sizeof(double);
    if (answer.size() < bytes) return {index + 1, child.share.end()};
    std::memcpy(positions.data(), answer.data(), bytes);
    answer.remove_prefix(bytes);
    results[*index] = std::move(positions);
  }
  return {};
}

}  // namespace

std::vector<std::optional<Positions>> placeWithGraphviz(const std::vector<const Piece*>& pieces,
                                                        const Task& task) {
  std::vector<std::optional<Positions>> results(pieces.size());
  std::list<Child> children;
  for (std::vector<size_t>& share : sharesOf(pieces)) children.emplace_back(pieces, std::move(share));
  while (!children.empty()) {
    task.throwIfCancelled();
    std::vector<pollfd> watched;
    for (const Child& child : children) watched.push_back({child.descriptor(), POLLIN, 0});
    poll(watched.data(), watched.size(), cancelCheckMs);
    auto next = children.begin();
    for (const pollfd& entry : watched) {
      const auto child = next++;
      if (entry.revents == 0 || child->readSome()) continue;
      std::vector<size_t> rest = collect(*child, pieces, results);
      children.erase(child);
      if (!rest.empty()) children.emplace_back(pieces, std::move(rest));
    }
  }
  return results;
}

}  // namespace opscope::diagram
