#include "format/writer/save.hpp"

#include "format/writer/writer.hpp"
#include "os/atomic_file.hpp"

namespace scopeline::detail {

int save_profile(const Profile& profile, const char* path) {
    AtomicFile file;
    if (const int error = file.create(path)) return error;
    ProfileWriter writer(profile);
    for (std::string_view chunk; !(chunk = writer.next()).empty();)
        if (const int error = file.append(chunk)) return error;
    return file.commit();
}

}  // namespace scopeline::detail
