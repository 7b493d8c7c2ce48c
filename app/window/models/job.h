#pragma once

#include <QObject>
#include <QString>
#include <functional>
#include <memory>
#include <string_view>

#include "base/task.h"

class QThreadPool;

namespace opscope::gui {

// Text from a model or an error, with control characters and bytes that are not UTF-8 escaped.
QString shown(std::string_view text, size_t maxCharacters = SIZE_MAX);

// One kind of slow work, kept off the UI thread. Only the latest work counts: starting anew cancels what
// came before and drops its result. A job's works run one after another on one thread, so they can share
// state that nothing else touches.
class Job : public QObject {
  Q_OBJECT

 public:
  explicit Job(QObject* parent = nullptr);
  ~Job() override;  // Cancels, and waits for the work to notice.

  // `work(const Task&)` runs on the job's thread and returns a value; `done(value)` runs on the UI thread.
  template <class Work, class Done>
  void start(Work work, Done done) {
    enqueue([work = std::move(work), done = std::move(done)](const Task& task) -> Delivery {
      return
          [done, result = std::make_shared<decltype(work(task))>(work(task))] { done(std::move(*result)); };
    });
  }

  void cancel();
  bool busy() const { return current_ != nullptr; }

 Q_SIGNALS:
  void busyChanged(bool busy);
  void progressed(const QString& stage, double fraction);  // `fraction` is negative if it is not known.
  void failed(const QString& message);                     // The work threw.
  void failedAt(const std::string& node);                  // Follows that, for an Error that names its node.

 private:
  using Delivery = std::function<void()>;

  void enqueue(std::function<Delivery(const Task&)> work);
  void post(uint64_t serial, Delivery delivery);
  void finish(const Delivery& delivery);

  QThreadPool* pool_;
  std::shared_ptr<Task> current_;
  uint64_t serial_ = 0;
};

}  // namespace opscope::gui
