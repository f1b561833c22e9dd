#include <scopeline/scopeline.hpp>

extern "C" double sum_of_squares(const double* values, int size) {
    SCOPELINE_SCOPE("sum_of_squares");
    double sum = 0;
    for (int at = 0; at < size; ++at) sum += values[at] * values[at];
    return sum;
}
