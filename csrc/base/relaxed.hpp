// A value with one writer and any number of readers. It compiles to plain loads and stores.
#pragma once

#include <atomic>

namespace scopeline::detail {

template <class T>
class Relaxed {
  public:
    constexpr Relaxed(T value = T{}) : value_(value) {}

    operator T() const { return value_.load(std::memory_order_relaxed); }
    T acquire() const { return value_.load(std::memory_order_acquire); }

    void operator=(T value) { value_.store(value, std::memory_order_relaxed); }
    void operator+=(T value) { *this = *this + value; }
    void operator-=(T value) { *this = *this - value; }
    void release(T value) { value_.store(value, std::memory_order_release); }

  private:
    std::atomic<T> value_;
};

}  // namespace scopeline::detail

#define SCOPELINE_LIKELY(condition) __builtin_expect(bool(condition), true)
#define SCOPELINE_UNLIKELY(condition) __builtin_expect(bool(condition), false)
