#include "abi/private_api.hpp"

#include <cstring>

#include "build_id.hpp"

const scopeline::detail::PrivateApi* scopeline_private_api(const char* build) {
    using namespace scopeline::detail;
#define SCOPELINE_POINT_AT(function) &function,
    static constexpr PrivateApi api{SCOPELINE_PRIVATE_FUNCTIONS(SCOPELINE_POINT_AT)};
    return std::strcmp(build, SCOPELINE_BUILD_ID) == 0 ? &api : nullptr;
}
