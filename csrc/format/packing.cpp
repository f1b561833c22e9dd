#include "format/packing.hpp"

#include <stdexcept>

#include "format/file_fields.hpp"

namespace scopeline::detail {
namespace {

struct Packer {
    std::string bytes;

    template <class T>
    void put(const T& item) {
        if constexpr (std::is_trivially_copyable_v<T>)
            bytes.append(reinterpret_cast<const char*>(&item), sizeof item);
        else
            for_each_field<T>([&](const char*, auto member) { put(item.*member); });
    }

    template <class Items>
    void put_all(const Items& items) {
        put(items.size());
        for (const auto& item : items) put(item);
    }

    void put(const std::string& text) { put(text.size()), bytes += text; }
    template <class T>
    void put(const std::optional<T>& maybe) {
        put(maybe.has_value());
        if (maybe) put(*maybe);
    }
    template <class First, class Second>
    void put(const std::pair<First, Second>& pair) {
        put(pair.first), put(pair.second);
    }
    template <class T>
    void put(const std::vector<T>& items) {
        put_all(items);
    }
    void put(const PackedHistogram& histogram) { put(histogram.unpacked()); }
    void put(const std::map<std::string, uint64_t>& counts) { put_all(counts); }

    // A file has these two in another form.
    void put(const SlowCall& call) { put(call.names), put(call.paths), put<SlowCall>(call); }

    void put(const Paths& paths) {
        put(size_t{paths.size()});
        for (uint32_t path = 0; path < paths.size(); ++path)
            put(paths.parent(path)), put(paths.name(path));
    }
};

struct Unpacker {
    std::string_view bytes;

    std::string_view next_bytes(size_t size) {
        const std::string_view rest = bytes.substr(size);
        return std::exchange(bytes, rest).substr(0, size);
    }

    template <class T>
    T next() {
        T item{};
        take(item);
        return item;
    }

    template <class T>
    void take(T& item) {
        if constexpr (std::is_trivially_copyable_v<T>)
            next_bytes(sizeof item).copy(reinterpret_cast<char*>(&item), sizeof item);
        else
            for_each_field<T>([&](const char*, auto member) { take(item.*member); });
    }

    void take(std::string& text) { text = next_bytes(next<size_t>()); }

    template <class T>
    void take(std::optional<T>& maybe) {
        maybe = next<bool>() ? std::optional(next<T>()) : std::nullopt;
    }

    template <class First, class Second>
    void take(std::pair<First, Second>& pair) {
        take(pair.first), take(pair.second);
    }

    template <class T>
    void take(std::vector<T>& items) {
        for (size_t count = next<size_t>(); count > 0; --count) items.push_back(next<T>());
    }

    void take(PackedHistogram& histogram) { histogram = PackedHistogram(next<Histogram>()); }

    void take(std::map<std::string, uint64_t>& counts) {
        for (auto& item : next<std::vector<std::pair<std::string, uint64_t>>>())
            counts.insert(std::move(item));
    }

    void take(SlowCall& call) { take(call.names), take(call.paths), take<SlowCall>(call); }

    void take(Paths& paths) {
        for (const auto& [parent, name] : next<std::vector<std::pair<uint32_t, std::string>>>())
            paths.intern(parent, name);
    }
};

}  // namespace

std::string packed(const Profile& profile) {
    Packer packer;
    packer.put(profile);
    packer.put(profile.events);
    return std::move(packer.bytes);
}

Profile unpacked(std::string_view bytes) {
    Unpacker unpacker{bytes};
    auto profile = unpacker.next<Profile>();
    unpacker.take(profile.events);
    return profile;
}

}  // namespace scopeline::detail
