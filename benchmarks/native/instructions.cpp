// Runs as many scopes, and then as many empty turns of the same loop, as its arguments say.
#include <cstdlib>
#include <scopeline/scopeline.hpp>

int main(int, char** arguments) {
    const scopeline::Profiler profiler;
    SCOPELINE_SCOPE("outer");
    for (long left = std::atol(arguments[1]); left > 0; --left) {
        SCOPELINE_SCOPE("a");
        asm volatile("" ::: "memory");
    }
    for (long left = std::atol(arguments[2]); left > 0; --left) asm volatile("" ::: "memory");
    std::_Exit(0);
}
