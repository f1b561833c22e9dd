// A value with one writer and any number of readers. It compiles to plain loads and stores.
#pragma once

#include <atomic>
#include <cstdint>
#include <type_traits>

// x86 can add to memory, or compare it, in one instruction with no lock. Compilers never do that
// for an atomic, and sanitizers cannot see into assembly.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)
#define SCOPELINE_MEMORY_OPERANDS
#endif

namespace scopeline::detail {

template <class T>
class Relaxed {
  public:
    constexpr Relaxed(T value = T{}) : value_(value) {}

    Relaxed(const Relaxed&) = delete;
    Relaxed& operator=(const Relaxed&) = delete;

    [[gnu::always_inline]] operator T() const { return load<__ATOMIC_RELAXED>(); }
    [[gnu::always_inline]] T acquire() const { return load<__ATOMIC_ACQUIRE>(); }
    // For the writer. Unlike an atomic load, it can be folded into the instruction that uses it.
    [[gnu::always_inline]] T own() const { return value_; }

    [[gnu::always_inline]] void operator=(T value) {
        __atomic_store(&value_, &value, __ATOMIC_RELAXED);
    }
    [[gnu::always_inline]] void release(T value) {
        __atomic_store(&value_, &value, __ATOMIC_RELEASE);
    }
    [[gnu::always_inline]] void operator-=(T value) { *this = *this - value; }

    [[gnu::always_inline]] void operator+=(T value) {
#ifdef SCOPELINE_MEMORY_OPERANDS
        if constexpr (std::is_same_v<T, uint64_t>) {
            asm volatile("addq %1, %0" : "+m"(value_) : "er"(value) : "cc");
            return;
        }
#endif
        *this = *this + value;
    }

    template <auto expected>
    [[gnu::always_inline]] bool is() const {
#ifdef SCOPELINE_MEMORY_OPERANDS
        static_assert(sizeof(T) == 1);
        bool is_equal;
        asm volatile("cmpb %2, %1" : "=@ccz"(is_equal) : "m"(value_), "i"(int(expected)));
        return is_equal;
#else
        return *this == expected;
#endif
    }

  private:
    template <int order>
    [[gnu::always_inline]] T load() const {
        T value;
        __atomic_load(&value_, &value, order);
        return value;
    }

    alignas(sizeof(T)) T value_;
};

}  // namespace scopeline::detail

#define SCOPELINE_LIKELY(condition) __builtin_expect(bool(condition), true)
#define SCOPELINE_UNLIKELY(condition) __builtin_expect(bool(condition), false)
