// Prints the names that SCOPELINE_FUNCTION() gives, in order of call.
#include <cstdio>
#include <scopeline/scopeline.hpp>
#include <string>
#include <utility>
#include <vector>

void attention() { SCOPELINE_FUNCTION(); }
extern "C" void with_parameters(const float*, size_t) { SCOPELINE_FUNCTION(); }

namespace {
void hidden() { SCOPELINE_FUNCTION(); }
}  // namespace

namespace cpu {
void gemm() { SCOPELINE_FUNCTION(); }
}  // namespace cpu

struct Attention {
    Attention() { SCOPELINE_FUNCTION(); }
    ~Attention() { SCOPELINE_FUNCTION(); }
    void forward() const& { SCOPELINE_FUNCTION(); }
    void operator()(int) { SCOPELINE_FUNCTION(); }
    void operator<(int) { SCOPELINE_FUNCTION(); }
    explicit operator bool() {
        SCOPELINE_FUNCTION();
        return true;
    }
};

struct Ffn {
    static std::vector<std::pair<int, int>> forward() {
        SCOPELINE_FUNCTION();
        return {};
    }
};

template <class T, int width>
struct Tile {
    void load() { SCOPELINE_FUNCTION(); }
    template <class U>
    void store(U) {
        SCOPELINE_FUNCTION();
    }
};

template <class T>
auto scale(const std::string&, size_t) -> std::enable_if_t<(sizeof(T) > 1)> {
    SCOPELINE_FUNCTION();
}

template <class... T>
void fuse() {
    SCOPELINE_FUNCTION();
}

void (*choose(int))(float) {
    SCOPELINE_FUNCTION();
    return nullptr;
}

template <class>
struct a_name_that_is_so_long_that_two_of_them_leave_no_room {};
template <class T>
using Long = a_name_that_is_so_long_that_two_of_them_leave_no_room<T>;

template <class Function>
void print_name(Function function) {
    scopeline::Profiler profiler;
    function();
    for (const scopeline::Row& row : profiler.stop()) puts(row.path);
}

#line 100
const auto outside = [] { SCOPELINE_FUNCTION(); };

int main(int, char**) {
    print_name([] { SCOPELINE_FUNCTION(); });
    print_name([] { SCOPELINE_FUNCTION(); });
    const auto generic = [](auto) { SCOPELINE_FUNCTION(); };
    print_name([&] { generic(1.f); });
    print_name(outside);
    print_name(attention);
    print_name([] { with_parameters(nullptr, 0); });
    print_name(hidden);
    print_name(cpu::gemm);
    Attention* layer = nullptr;
    print_name([&] { layer = new Attention; });
    print_name([&] { layer->forward(); });
    print_name([&] { (*layer)(1); });
    print_name([&] { layer->operator<(1); });
    print_name([&] { return bool(*layer); });
    print_name([&] { delete layer; });
    print_name(Ffn::forward);
    print_name([] { Tile<float, 8>().load(); });
    print_name([] { Tile<float, 16>().store(1.f); });
    print_name([] { scale<int>("", 0); });
    print_name([] { scale<std::vector<char*>>("", 0); });
    print_name(fuse<int, std::string>);
    print_name([] { choose(0); });
    print_name(fuse<Long<Long<int>>>);
    print_name(fuse<Long<Long<float>>>);
}
