// A transformer encoder layer in plain C++, with a scope around each kernel.
#pragma once

#include <cstddef>
#include <vector>

struct Matrix {
    size_t rows, columns;
    std::vector<float> values = std::vector<float>(rows * columns);

    float* operator[](size_t row) { return &values[row * columns]; }
    const float* operator[](size_t row) const { return &values[row * columns]; }
};

Matrix random_matrix(size_t rows, size_t columns);

struct Layer {
    Layer(size_t width, size_t head_count);

    // `x` is (tokens, width).
    Matrix forward(Matrix x) const;

    size_t heads;
    Matrix qkv, out, ffn_in, ffn_out;

  private:
    Matrix attention(const Matrix& x) const;
    Matrix feed_forward(const Matrix& x) const;
};
