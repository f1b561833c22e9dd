// A file that appears whole or not at all.
#pragma once

#include <string>
#include <string_view>

namespace scopeline::detail {

// Takes a new descriptor, or -1. What a program prints to a stream that it has closed must not land
// in a file of ours.
int above_standard_streams(int descriptor);

// A draft beside its target, which is removed unless it is committed. Each step returns 0 or an
// errno value.
class AtomicFile {
  public:
    AtomicFile() = default;
    AtomicFile(const AtomicFile&) = delete;
    AtomicFile& operator=(const AtomicFile&) = delete;
    ~AtomicFile() { discard(); }

    // A link is followed, and a file that is replaced keeps its permissions.
    int create(const char* path);
    int append(std::string_view bytes);
    int commit();
    void discard();

    int descriptor() const { return descriptor_; }

  private:
    std::string target_, draft_;
    int descriptor_ = -1;
    bool has_draft_ = false;
};

}  // namespace scopeline::detail
