#include "layer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <scopeline/scopeline.hpp>
#include <stdexcept>

namespace {

void add_scaled(float* to, const float* from, float scale, size_t count) {
    for (size_t at = 0; at < count; ++at) to[at] += scale * from[at];
}

Matrix gemm(const char* name, const Matrix& left, const Matrix& right) {
    SCOPELINE_DYNAMIC_SCOPE(name);
    Matrix product{left.rows, right.columns};
    for (size_t row = 0; row < left.rows; ++row)
        for (size_t inner = 0; inner < left.columns; ++inner)
            add_scaled(product[row], right[inner], left[row][inner], right.columns);
    return product;
}

Matrix norm(Matrix x) {
    SCOPELINE_FUNCTION();
    for (size_t row = 0; row < x.rows; ++row) {
        float *first = x[row], *last = first + x.columns;
        const float mean = std::accumulate(first, last, 0.f) / float(x.columns);
        std::for_each(first, last, [&](float& value) { value -= mean; });
        const float variance = std::inner_product(first, last, first, 0.f) / float(x.columns);
        std::for_each(first, last, [&](float& value) { value /= std::sqrt(variance + 1e-5f); });
    }
    return x;
}

void softmax(Matrix& x) {
    SCOPELINE_FUNCTION();
    for (size_t row = 0; row < x.rows; ++row) {
        float *first = x[row], *last = first + x.columns;
        const float largest = *std::max_element(first, last);
        std::for_each(first, last, [&](float& value) { value = std::exp(value - largest); });
        const float sum = std::accumulate(first, last, 0.f);
        std::for_each(first, last, [&](float& value) { value /= sum; });
    }
}

}  // namespace

Matrix random_matrix(size_t rows, size_t columns) {
    static std::mt19937 generator;
    std::normal_distribution<float> normal(0, 1 / std::sqrt(float(rows)));
    Matrix matrix{rows, columns};
    for (float& value : matrix.values) value = normal(generator);
    return matrix;
}

Layer::Layer(size_t width, size_t head_count)
    : heads(head_count),
      qkv(random_matrix(width, 3 * width)),
      out(random_matrix(width, width)),
      ffn_in(random_matrix(width, 4 * width)),
      ffn_out(random_matrix(4 * width, width)) {
    if (heads == 0 || width % heads != 0) throw std::invalid_argument("heads must divide width");
}

Matrix Layer::forward(Matrix x) const {
    if (x.columns != out.rows) throw std::invalid_argument("the input has the wrong width");
    add_scaled(x.values.data(), attention(x).values.data(), 1, x.values.size());
    add_scaled(x.values.data(), feed_forward(x).values.data(), 1, x.values.size());
    return x;
}

Matrix Layer::attention(const Matrix& x) const {
    SCOPELINE_SCOPE("attention");
    const size_t tokens = x.rows, width = x.columns, size = width / heads;
    const Matrix packed = gemm("gemm0", norm(x), qkv);

    Matrix weights{heads * tokens, tokens};
    {
        SCOPELINE_SCOPE("scores");
        for (size_t row = 0; row < weights.rows; ++row) {
            const size_t offset = row / tokens * size;
            const float* query = packed[row % tokens] + offset;
            for (size_t key = 0; key < tokens; ++key)
                weights[row][key] =
                    std::inner_product(query, query + size, packed[key] + width + offset, 0.f) /
                    std::sqrt(float(size));
        }
    }
    softmax(weights);

    Matrix context{tokens, width};
    {
        SCOPELINE_SCOPE("context");
        for (size_t row = 0; row < weights.rows; ++row) {
            const size_t offset = row / tokens * size;
            for (size_t key = 0; key < tokens; ++key)
                add_scaled(context[row % tokens] + offset, packed[key] + 2 * width + offset,
                           weights[row][key], size);
        }
    }
    return gemm("gemm1", context, out);
}

Matrix Layer::feed_forward(const Matrix& x) const {
    SCOPELINE_SCOPE("ffn");
    Matrix hidden = gemm("gemm0", norm(x), ffn_in);
    {
        SCOPELINE_SCOPE("relu");
        for (float& value : hidden.values) value = std::max(value, 0.f);
    }
    return gemm("gemm1", hidden, ffn_out);
}
