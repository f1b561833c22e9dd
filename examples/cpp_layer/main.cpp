// The layer with no Python: the guard prints the time line by itself.
#include <scopeline/scopeline.hpp>

#include "layer.hpp"

int main() {
    const Layer layer(256, 4);
    const Matrix input = random_matrix(64, 256);

    SCOPELINE_PERF_GUARD("info");
    for (int step = 0; step < 20; ++step) {
        SCOPELINE_SCOPE("encoder");
        layer.forward(input);
    }
}
