// Four clients send requests, whose matrix products a shared pool works out tile by tile.
// It has scopes but no profiler: record it with `scopeline run -o profiles -- engine`.
#include <cstdio>
#include <string>

#include "pool.hpp"

namespace {

constexpr size_t width = 96, tile_rows = 16;
using Matrix = std::vector<float>;

Matrix multiply(Pool& pool, const Matrix& input, const Matrix& weights) {
    Matrix output(input.size());
    std::vector<std::future<void>> tiles;
    for (size_t first = 0; first < input.size() / width; first += tile_rows)
        tiles.push_back(pool.submit("tile", [&, first] {
            for (size_t row = first; row < first + tile_rows; ++row)
                for (size_t inner = 0; inner < width; ++inner)
                    for (size_t column = 0; column < width; ++column)
                        output[row * width + column] +=
                            input[row * width + inner] * weights[inner * width + column];
        }));
    for (std::future<void>& tile : tiles) tile.get();
    return output;
}

float handle(Pool& pool, [[maybe_unused]] int id, size_t tokens) {
    static const Matrix weights(width * width, 1.0f / width);
    SCOPELINE_SCOPE("request");
    SCOPELINE_TAG("id", std::to_string(id));
    SCOPELINE_TAG("tokens", std::to_string(tokens));
    Matrix state(tokens * width, 1);
    for (int layer = 0; layer < 2; ++layer) {
        SCOPELINE_SCOPE("layer");
        state = multiply(pool, state, weights);
    }
    return state.front();
}

}  // namespace

int main() {
    Pool pool(2);
    std::vector<std::future<float>> clients;
    for (int client = 0; client < 4; ++client)
        clients.push_back(std::async(std::launch::async, [&pool, client] {
            float sum = 0;
            for (int id = client; id < 400; id += 4)
                sum += handle(pool, id, id == 123 ? 16384 : 32);
            return sum;
        }));
    float sum = 0;
    for (std::future<float>& client : clients) sum += client.get();
    std::printf("%.0f requests served\n", sum);
}
