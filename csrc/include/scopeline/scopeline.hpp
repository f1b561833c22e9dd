// The C++17 interface of scopeline. docs/guides/native.md is the guide.
//
//   SCOPELINE_PERF_GUARD(name)     starts a recording if there is none, and prints it at its end
//   SCOPELINE_SCOPE("name")        a scope whose name is known when compiling
//   SCOPELINE_FUNCTION()           a scope named after the function
//   SCOPELINE_DYNAMIC_SCOPE(name)  any string, evaluated only while something is recording
//   SCOPELINE_SCOPE_UNDER(parent, "name"), SCOPELINE_DYNAMIC_SCOPE_UNDER(parent, name)
//                                  filed under what here() gave on another thread, or under ROOT
//   SCOPELINE_CUDA_SCOPE(name, stream), SCOPELINE_CUDA_PERF_GUARD(name, stream)
//                                  also timed on that stream; any string
//
// Each lasts to the end of its block.
//
//   SCOPELINE_COUNT("name", amount)  adds to a named quantity of the innermost open scope
//   SCOPELINE_DYNAMIC_COUNT(name, amount)  any string
//   SCOPELINE_TAG(name, value)  labels the outermost call that is open, with any string
//
// With -DSCOPELINE_WITH_PROFILER=0 they vanish with their
// arguments, the classes become empty, and the program needs no library.
#ifndef SCOPELINE_SCOPELINE_HPP
#define SCOPELINE_SCOPELINE_HPP

#include <initializer_list>
#include <iterator>
#include <string_view>

#include "scopeline.h"

#if SCOPELINE_WITH_PROFILER
#include "function_name.hpp"
#endif

// Even an unoptimised build keeps no symbol, so files compiled on and off can be linked together.
#define SCOPELINE_DETAIL_INLINE __attribute__((always_inline)) inline

namespace scopeline {

using Options = scopeline_options;
using Row = scopeline_row;
using Parent = scopeline_parent;

__attribute__((visibility("hidden"))) inline constexpr Parent ROOT{};

// The innermost open scope, as a parent for work on another thread.
SCOPELINE_DETAIL_INLINE Parent here() { return scopeline_here(); }

// A scope that can say what it was called with, and what it returned. It lasts as long as the
// object. `if (op)` skips the describing unless a recording has shapes or memory set.
class Operator {
  public:
    // Any contiguous container of int64_t, or a braced list.
    struct Dims {
        SCOPELINE_DETAIL_INLINE Dims(const std::initializer_list<int64_t>& list)
            : Dims(list.begin(), list.size()) {}
        template <class Container>
        SCOPELINE_DETAIL_INLINE Dims(const Container& all) : Dims(std::data(all), std::size(all)) {}

      private:
        friend class Operator;
        SCOPELINE_DETAIL_INLINE Dims(const int64_t* dims, size_t rank) : dims_(dims), rank_(rank) {}

        const int64_t* dims_;
        size_t rank_;
    };

    SCOPELINE_DETAIL_INLINE explicit Operator(const char* name, const char* type = nullptr)
        : op_(scopeline_operator_begin(name, type)) {}
    // Also timed on that CUDA stream.
    SCOPELINE_DETAIL_INLINE Operator(const char* name, const char* type, void* stream)
        : op_(scopeline_operator_begin_cuda(name, type, stream)) {}
    Operator(const Operator&) = delete;
    Operator& operator=(const Operator&) = delete;
    SCOPELINE_DETAIL_INLINE ~Operator() { scopeline_operator_end(op_); }

    SCOPELINE_DETAIL_INLINE explicit operator bool() const {
        return scopeline_operator_is_described(op_) != 0;
    }
    SCOPELINE_DETAIL_INLINE void input(const char* name, const char* dtype, const Dims& dims,
                                       const char* device = nullptr) {
        scopeline_operator_input(op_, name, dtype, dims.dims_, dims.rank_, device);
    }
    SCOPELINE_DETAIL_INLINE void output(const char* name, const char* dtype, const Dims& dims,
                                        const char* device = nullptr) {
        scopeline_operator_output(op_, name, dtype, dims.dims_, dims.rank_, device);
    }
    SCOPELINE_DETAIL_INLINE void argument(const char* name, const char* value) {
        scopeline_operator_argument(op_, name, value);
    }
    SCOPELINE_DETAIL_INLINE void batch(size_t output, size_t used, size_t reserved,
                                       size_t samples) {
        scopeline_operator_batch(op_, output, used, reserved, samples);
    }
    SCOPELINE_DETAIL_INLINE void sample(size_t output, size_t used, size_t reserved) {
        scopeline_operator_sample(op_, output, used, reserved);
    }

  private:
    scopeline_operator* op_;
};

// The largest sizes of each operator's outputs, as a range of scopeline_memory.
class MemoryStats {
  public:
    SCOPELINE_DETAIL_INLINE explicit MemoryStats(const scopeline_profile* profile)
        : stats_(scopeline_memory_stats(profile, &count_)) {}
    MemoryStats(const MemoryStats&) = delete;
    MemoryStats& operator=(const MemoryStats&) = delete;
    SCOPELINE_DETAIL_INLINE ~MemoryStats() { scopeline_memory_stats_free(stats_); }

    SCOPELINE_DETAIL_INLINE const scopeline_memory* begin() const { return stats_; }
    SCOPELINE_DETAIL_INLINE const scopeline_memory* end() const { return stats_ + count_; }

  private:
    size_t count_ = 0;
    scopeline_memory* stats_;
};

// A result. Iterating gives its rows in the order of the time line.
class Profile {
  public:
    class Iterator {
      public:
        using iterator_category = std::forward_iterator_tag;
        using value_type = Row;
        using difference_type = std::ptrdiff_t;
        using pointer = const Row*;
        using reference = const Row&;

        SCOPELINE_DETAIL_INLINE Iterator() : Iterator(nullptr) {}
        SCOPELINE_DETAIL_INLINE const Row* operator->() const { return row(); }
        SCOPELINE_DETAIL_INLINE const Row& operator*() const { return *row(); }
        SCOPELINE_DETAIL_INLINE Iterator& operator++() { return ++index_, *this; }
        SCOPELINE_DETAIL_INLINE Iterator operator++(int) {
            const Iterator before = *this;
            return ++*this, before;
        }
        SCOPELINE_DETAIL_INLINE bool operator==(const Iterator& other) const {
            return row() == other.row();
        }
        SCOPELINE_DETAIL_INLINE bool operator!=(const Iterator& other) const {
            return row() != other.row();
        }

      private:
        friend class Profile;
        SCOPELINE_DETAIL_INLINE explicit Iterator(const scopeline_profile* profile)
            : profile_(profile) {}
        SCOPELINE_DETAIL_INLINE const Row* row() const {
            return scopeline_row_at(profile_, index_);
        }

        const scopeline_profile* profile_;
        size_t index_ = 0;
    };

    // Takes ownership.
    SCOPELINE_DETAIL_INLINE explicit Profile(scopeline_profile* profile = nullptr) noexcept
        : profile_(profile) {}
    SCOPELINE_DETAIL_INLINE Profile(Profile&& other) noexcept : profile_(other.profile_) {
        other.profile_ = nullptr;
    }
    SCOPELINE_DETAIL_INLINE Profile& operator=(Profile other) noexcept {
        scopeline_profile* previous = profile_;
        profile_ = other.profile_;
        other.profile_ = previous;
        return *this;
    }
    SCOPELINE_DETAIL_INLINE ~Profile() { scopeline_profile_free(profile_); }

    SCOPELINE_DETAIL_INLINE Iterator begin() const { return Iterator(profile_); }
    SCOPELINE_DETAIL_INLINE Iterator end() const { return Iterator(nullptr); }

    // Null if there is no such path.
    SCOPELINE_DETAIL_INLINE const Row* find(const char* path) const {
        return scopeline_find_row(profile_, path);
    }
    // -1 if that path has no such count.
    SCOPELINE_DETAIL_INLINE double count(const char* path, const char* name) const {
        return scopeline_count_of(profile_, path, name);
    }
    SCOPELINE_DETAIL_INLINE int64_t wall_ns() const { return scopeline_wall_ns(profile_); }
    SCOPELINE_DETAIL_INLINE uint64_t dropped(const char* cause) const {
        return scopeline_dropped(profile_, cause);
    }
    SCOPELINE_DETAIL_INLINE const char* report() const { return scopeline_report(profile_); }

    SCOPELINE_DETAIL_INLINE MemoryStats memory_stats() const { return MemoryStats(profile_); }

    // Returns 0, or the errno value of what went wrong.
    SCOPELINE_DETAIL_INLINE int save(const char* path) const {
        return scopeline_save(profile_, path);
    }

  private:
    scopeline_profile* profile_;
};

// Records every thread from its construction until stop() or its destruction, and prints nothing.
class Profiler {
  public:
    SCOPELINE_DETAIL_INLINE Profiler() : profiler_(scopeline_start(nullptr)) {}
    SCOPELINE_DETAIL_INLINE explicit Profiler(const Options& options)
        : profiler_(scopeline_start(&options)) {}
    Profiler(const Profiler&) = delete;
    Profiler& operator=(const Profiler&) = delete;
    SCOPELINE_DETAIL_INLINE ~Profiler() { stop(); }

    // Returns what it ended.
    SCOPELINE_DETAIL_INLINE Profile reset() {
        return Profile(scopeline_snapshot_and_reset(profiler_));
    }
    SCOPELINE_DETAIL_INLINE void step(int64_t samples = -1) { scopeline_step(profiler_, samples); }
    SCOPELINE_DETAIL_INLINE Profile snapshot() { return Profile(scopeline_snapshot(profiler_)); }

    // From then on, this and snapshot() give an empty profile.
    SCOPELINE_DETAIL_INLINE Profile stop() {
        scopeline_profiler* running = profiler_;
        profiler_ = nullptr;
        return Profile(scopeline_stop(running));
    }

  private:
    scopeline_profiler* profiler_;
};

#if SCOPELINE_WITH_PROFILER

namespace detail {

// FNV-1a, folded so that the low bits depend on all of the text.
constexpr uint64_t hash_name(std::string_view name) {
    uint64_t hash = 0xcbf29ce484222325;
    for (char letter : name) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
    return (hash ^ hash >> 32) | uint64_t{1} << 63;
}

class Scope {
  public:
    SCOPELINE_DETAIL_INLINE explicit Scope(scopeline_token token) noexcept : token_(token) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    SCOPELINE_DETAIL_INLINE ~Scope() {
        if (token_) scopeline_end(token_);
    }

  private:
    scopeline_token token_;
};

template <uint64_t hash, size_t length>
SCOPELINE_DETAIL_INLINE scopeline_token begin_constant(const char* name) {
    static_assert(length > 0, "a scope needs a name");
    return SCOPELINE_DETAIL_RECORDING() ? scopeline_detail_begin_hashed(hash, name, length) : 0;
}

// Hidden, because GCC makes an exported one unique, and its library then cannot be unloaded.
template <uint64_t... words>
struct __attribute__((visibility("hidden"))) FunctionScope {
    static constexpr FunctionName name = FunctionName::of_words({words...});

    static SCOPELINE_DETAIL_INLINE scopeline_token begin() {
        return begin_constant<hash_name({name.text, name.size}), name.size>(name.text);
    }
};

SCOPELINE_DETAIL_INLINE scopeline_token begin(unsigned flags, std::string_view name, void* stream) {
    return scopeline_detail_begin(name.data(), name.size(), flags, stream);
}

SCOPELINE_DETAIL_INLINE scopeline_token begin(unsigned flags, const char* name, void* stream) {
    return name ? begin(flags, std::string_view(name), stream) : 0;
}

template <uint64_t hash = 0>
SCOPELINE_DETAIL_INLINE scopeline_token begin_under(Parent parent, std::string_view name) {
    return scopeline_detail_begin_under(parent, hash, name.data(), name.size());
}

template <uint64_t hash = 0>
SCOPELINE_DETAIL_INLINE scopeline_token begin_under(Parent parent, const char* name) {
    return begin_under<hash>(parent, std::string_view(name ? name : ""));
}

template <uint64_t hash = 0>
SCOPELINE_DETAIL_INLINE void count(std::string_view name, double amount) {
    scopeline_detail_count(hash, name.data(), name.size(), amount);
}

template <uint64_t hash = 0>
SCOPELINE_DETAIL_INLINE void count(const char* name, double amount) {
    count<hash>(std::string_view(name ? name : ""), amount);
}

SCOPELINE_DETAIL_INLINE void tag(const char* name, std::string_view value) {
    scopeline_detail_tag(name, value.data(), value.size());
}

SCOPELINE_DETAIL_INLINE void tag(const char* name, const char* value) {
    scopeline_tag(name, value);
}

}  // namespace detail

#define SCOPELINE_DETAIL_BLOCK(...) \
    const ::scopeline::detail::Scope SCOPELINE_DETAIL_UNIQUE((__VA_ARGS__))
#define SCOPELINE_DETAIL_IF_RECORDING(...) \
    SCOPELINE_DETAIL_BLOCK(SCOPELINE_DETAIL_RECORDING() ? __VA_ARGS__ : 0)

// C++17 takes no text as a template argument, so the name goes there as numbers.
#define SCOPELINE_DETAIL_FUNCTION(name)                                                            \
    constexpr auto name = ::scopeline::detail::signature::Namer(__PRETTY_FUNCTION__)               \
                              .name_at(__func__, __FILE__, __LINE__);                              \
    SCOPELINE_DETAIL_BLOCK(                                                                        \
        ::scopeline::detail::FunctionScope<name.word(0), name.word(1), name.word(2), name.word(3), \
                                           name.word(4), name.word(5), name.word(6), name.word(7), \
                                           name.word(8), name.word(9), name.word(10),              \
                                           name.word(11), name.word(12), name.word(13)>::begin())

// They are variadic so that an argument may hold a comma, as in name_of<int, float>().
// An error in the first means that the name is not a constant: use SCOPELINE_DYNAMIC_SCOPE.
#define SCOPELINE_SCOPE(...)                                                             \
    SCOPELINE_DETAIL_BLOCK(                                                              \
        ::scopeline::detail::begin_constant<::scopeline::detail::hash_name(__VA_ARGS__), \
                                            ::std::string_view(__VA_ARGS__).size()>(     \
            ::std::string_view(__VA_ARGS__).data()))
#define SCOPELINE_FUNCTION() SCOPELINE_DETAIL_FUNCTION(SCOPELINE_DETAIL_UNIQUE)
#define SCOPELINE_DYNAMIC_SCOPE(...) \
    SCOPELINE_DETAIL_IF_RECORDING(::scopeline::detail::begin(0, __VA_ARGS__, nullptr))
#define SCOPELINE_SCOPE_UNDER(parent, ...)                                             \
    SCOPELINE_DETAIL_IF_RECORDING(                                                     \
        ::scopeline::detail::begin_under<::scopeline::detail::hash_name(__VA_ARGS__)>( \
            parent, __VA_ARGS__))
#define SCOPELINE_DYNAMIC_SCOPE_UNDER(parent, ...) \
    SCOPELINE_DETAIL_IF_RECORDING(::scopeline::detail::begin_under(parent, __VA_ARGS__))
#define SCOPELINE_PERF_GUARD(...) \
    SCOPELINE_DETAIL_BLOCK(::scopeline::detail::begin(SCOPELINE_DETAIL_GUARD, __VA_ARGS__, nullptr))
#define SCOPELINE_CUDA_SCOPE(...) \
    SCOPELINE_DETAIL_IF_RECORDING(::scopeline::detail::begin(SCOPELINE_DETAIL_CUDA, __VA_ARGS__))
#define SCOPELINE_CUDA_PERF_GUARD(...) \
    SCOPELINE_DETAIL_BLOCK(            \
        ::scopeline::detail::begin(SCOPELINE_DETAIL_CUDA | SCOPELINE_DETAIL_GUARD, __VA_ARGS__))
#define SCOPELINE_DETAIL_COUNT(hash, name, ...)                                     \
    (SCOPELINE_DETAIL_RECORDING()                                                   \
         ? ::scopeline::detail::count<hash>(name, static_cast<double>(__VA_ARGS__)) \
         : void())
#define SCOPELINE_COUNT(name, ...) \
    SCOPELINE_DETAIL_COUNT(::scopeline::detail::hash_name(name), name, __VA_ARGS__)
#define SCOPELINE_DYNAMIC_COUNT(name, ...) SCOPELINE_DETAIL_COUNT(0, name, __VA_ARGS__)
#define SCOPELINE_TAG(name, ...) \
    (SCOPELINE_DETAIL_RECORDING() ? ::scopeline::detail::tag(name, __VA_ARGS__) : void())

#else

#define SCOPELINE_TAG(...) void()
#define SCOPELINE_COUNT(...) void()
#define SCOPELINE_DYNAMIC_COUNT(...) void()
#define SCOPELINE_SCOPE(...) static_assert(true)
#define SCOPELINE_FUNCTION() static_assert(true)
#define SCOPELINE_DYNAMIC_SCOPE(...) static_assert(true)
#define SCOPELINE_SCOPE_UNDER(...) static_assert(true)
#define SCOPELINE_DYNAMIC_SCOPE_UNDER(...) static_assert(true)
#define SCOPELINE_PERF_GUARD(...) static_assert(true)
#define SCOPELINE_CUDA_SCOPE(...) static_assert(true)
#define SCOPELINE_CUDA_PERF_GUARD(...) static_assert(true)

#endif

}  // namespace scopeline

#endif
