// Numbers distinct strings from 0, in order of first sight.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/hash.hpp"
#include "format/reader/limits.hpp"
#include "profile/paths.hpp"

namespace scopeline::detail {

class Interner {
  public:
    uint32_t size() const { return uint32_t(ends_.size() - 1); }

    // Valid until the next string is added.
    std::string_view operator[](uint32_t id) const {
        return {bytes_.data() + ends_[id], ends_[id + 1] - ends_[id]};
    }

    uint32_t find(std::string_view text) const { return slots_[slot_of(text)]; }

    uint32_t intern(std::string_view text) {
        uint32_t& id = slots_[slot_of(text)];
        if (id != none) return id;
        if (size() >= trace_limits::labels) refuse_past(trace_limits::labels, "distinct names");
        if (bytes_.size() + text.size() > trace_limits::label_bytes)
            refuse_past(trace_limits::label_bytes, "bytes of names");
        id = size();
        bytes_ += text;
        ends_.push_back(uint32_t(bytes_.size()));
        if (2 * size() > slots_.size()) grow();
        return size() - 1;
    }

  private:
    size_t slot_of(std::string_view text) const {
        const size_t mask = slots_.size() - 1;
        size_t slot = hash_of_text(text) & mask;
        while (slots_[slot] != none && (*this)[slots_[slot]] != text) slot = (slot + 1) & mask;
        return slot;
    }

    void grow() {
        slots_.assign(4 * slots_.size(), none);
        for (uint32_t id = 0; id < size(); ++id) slots_[slot_of((*this)[id])] = id;
    }

    std::string bytes_;
    std::vector<uint32_t> ends_{0};
    std::vector<uint32_t> slots_ = std::vector<uint32_t>(256, none);
};

}  // namespace scopeline::detail
