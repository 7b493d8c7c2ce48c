#include "window/models/job.h"

#include <QCoreApplication>
#include <QDeadlineTimer>
#include <QThreadPool>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace opscope::gui {
namespace {

// A function on its way to another thread. Qt's queues already order what the two threads do, but
// ThreadSanitizer cannot see into Qt; the flag says the same where it can.
class Handover {
 public:
  explicit Handover(std::function<void()> function) : function_(std::move(function)) {
    sent_.store(true, std::memory_order_release);
  }
  ~Handover() { receive(); }

  void call() const {
    receive();
    function_();
  }

 private:
  void receive() const { static_cast<void>(sent_.load(std::memory_order_acquire)); }

  std::function<void()> function_;
  std::atomic<bool> sent_;
};

struct QueuedWork : QRunnable, Handover {
  using Handover::Handover;
  void run() override { call(); }
};

struct Reply : QEvent, Handover {
  explicit Reply(std::function<void()> function) : QEvent(User), Handover(std::move(function)) {}
};

// Runs errands on its thread, and replies on the thread that made it.
class Worker : public QThreadPool {
 public:
  using QThreadPool::QThreadPool;

 protected:
  void customEvent(QEvent* event) override { static_cast<Reply*>(event)->call(); }
};

}  // namespace

QString shown(std::string_view text, size_t maxCharacters) {
  return QString::fromStdString(printable(text, maxCharacters));
}

Job::Job(QObject* parent) : QObject(parent), pool_(new Worker(this)) {
  pool_->setMaxThreadCount(1);
  pool_->setExpiryTimeout(-1);  // OpenMP keeps a team for each thread that drives it.
}

Job::~Job() {
  if (current_) current_->cancel();
  pool_->waitForDone();
}

void Job::cancel() {
  if (!current_) return;
  std::exchange(current_, nullptr)->cancel();
  Q_EMIT busyChanged(false);
}

void Job::enqueue(std::function<Delivery(const Task&)> work) {
  constexpr qint64 reportIntervalMs = 40;
  const uint64_t serial = ++serial_;
  auto nextReport = std::make_shared<std::atomic<qint64>>(0);
  auto task = std::make_shared<Task>([this, serial, nextReport](std::string_view stage, double fraction) {
    const qint64 now = QDeadlineTimer::current().deadline();
    if (now < *nextReport) return;
    *nextReport = now + reportIntervalMs;
    post(serial, [this, text = shown(stage), fraction] { Q_EMIT progressed(text, fraction); });
  });
  const std::shared_ptr<Task> earlier = std::exchange(current_, task);
  if (earlier) earlier->cancel();

  pool_->start(new QueuedWork([this, serial, task, work = std::move(work)] {
    if (task->cancelled()) return;
    Delivery outcome;
    try {
      outcome = work(*task);
    } catch (const std::bad_alloc&) {
      outcome = [this] { Q_EMIT failed("out of memory"); };
    } catch (const Error& error) {
      outcome = [this, error] {
        Q_EMIT failed(shown(error.what()));
        if (!error.node.empty()) Q_EMIT failedAt(error.node);
      };
    } catch (const std::exception& error) {
      outcome = [this, message = shown(error.what())] { Q_EMIT failed(message); };
    }
    post(serial, [this, outcome = std::move(outcome)] { finish(outcome); });
  }));
  if (!earlier) Q_EMIT busyChanged(true);
}

void Job::post(uint64_t serial, Delivery delivery) {
  auto deliver = [this, serial, delivery = std::move(delivery)] {
    if (busy() && serial == serial_) delivery();
  };
  QCoreApplication::postEvent(pool_, new Reply(std::move(deliver)));
}

void Job::finish(const Delivery& delivery) {
  current_ = nullptr;
  Q_EMIT busyChanged(false);
  delivery();
}

}  // namespace opscope::gui
