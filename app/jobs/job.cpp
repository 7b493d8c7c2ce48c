#include "jobs/job.h"

#include <QDeadlineTimer>
#include <QThreadPool>
#include <utility>

#include "base/text.h"

namespace opscope::gui {

QString shown(std::string_view text, size_t maxCharacters) {
  return QString::fromStdString(printable(text, maxCharacters));
}

Job::Job(QObject* parent) : QObject(parent), pool_(new QThreadPool(this)) {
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
  emit busyChanged(false);
}

void Job::enqueue(std::function<Delivery(const Task&)> work) {
  constexpr qint64 reportIntervalMs = 40;
  const uint64_t serial = ++serial_;
  auto nextReport = std::make_shared<std::atomic<qint64>>(0);
  auto task = std::make_shared<Task>([this, serial, nextReport](std::string_view stage, double fraction) {
    const qint64 now = QDeadlineTimer::current().deadline();
    if (now < *nextReport) return;
    *nextReport = now + reportIntervalMs;
    post(serial, [this, text = shown(stage), fraction] { emit progressed(text, fraction); });
  });
  const std::shared_ptr<Task> earlier = std::exchange(current_, task);
  if (earlier) earlier->cancel();

  pool_->start([this, serial, task, work = std::move(work)] {
    if (task->cancelled()) return;
    Delivery outcome;
    try {
      outcome = work(*task);
    } catch (const std::bad_alloc&) {
      outcome = [this] { emit failed("out of memory"); };
    } catch (const std::exception& error) {
      outcome = [this, message = shown(error.what())] { emit failed(message); };
    }
    post(serial, [this, outcome = std::move(outcome)] { finish(outcome); });
  });
  if (!earlier) emit busyChanged(true);
}

void Job::post(uint64_t serial, Delivery delivery) {
  const auto deliver = [this, serial, delivery = std::move(delivery)] {
    if (busy() && serial == serial_) delivery();
  };
  QMetaObject::invokeMethod(this, deliver, Qt::QueuedConnection);
}

void Job::finish(const Delivery& delivery) {
  current_ = nullptr;
  emit busyChanged(false);
  delivery();
}

}  // namespace opscope::gui
