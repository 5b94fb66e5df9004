// Shares the rows of a batch between the calling thread and a few helpers.
#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace moetrack {

// The caller takes every row that no helper has begun, so on a busy machine it never waits for one to be scheduled.
// Idle helpers sleep, which leaves their cores to decoders and encoders.
class ThreadPool {
 public:
  using Work = std::function<void(int row, int thread)>;

  explicit ThreadPool(size_t threads) : threads_(threads) {}

  size_t threads() const { return threads_; }

  ~ThreadPool() {
    std::unique_lock lock(mutex_);
    is_closing_ = true;
    lock.unlock();
    wake_.notify_all();
    for (std::thread& helper : helpers_) helper.join();
  }

  // For one caller at a time. `work` must not throw.
  void run(int rows, const Work& work) {
    while (helpers_.size() + 1 < std::min<size_t>(threads_, rows)) {
      helpers_.emplace_back(&ThreadPool::help, this, helpers_.size() + 1);
    }
    std::unique_lock lock(mutex_);
    work_ = &work, waiting_ = rows, unfinished_ = rows;
    for (int row = 1; row < rows; ++row) wake_.notify_one();
    take_rows(lock, 0);
    lock.unlock();
    while (unfinished_) std::this_thread::yield();
  }

 private:
  void help(int thread) {
    for (std::unique_lock lock(mutex_); !is_closing_; take_rows(lock, thread)) {
      wake_.wait(lock, [this] { return waiting_ || is_closing_; });
    }
  }

  void take_rows(std::unique_lock<std::mutex>& lock, int thread) {
    while (waiting_) {
      const int row = --waiting_;
      lock.unlock();
      (*work_)(row, thread);
      --unfinished_;
      lock.lock();
    }
  }

  const size_t threads_;
  std::vector<std::thread> helpers_;
  std::mutex mutex_;
  std::condition_variable wake_;
  const Work* work_ = nullptr;
  int waiting_ = 0;
  std::atomic<int> unfinished_ = 0;
  bool is_closing_ = false;
};

}  // namespace moetrack
