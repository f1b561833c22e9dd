// Memory that is freed all at once, so that readers never find a pointer dangling.
#pragma once

#include <memory>
#include <memory_resource>

namespace scopeline::detail {

class Arena {
  public:
    // T needs no destructor.
    template <class T>
    T* make(size_t count = 1) {
        auto* items = static_cast<T*>(memory_.allocate(count * sizeof(T), alignof(T)));
        std::uninitialized_value_construct_n(items, count);
        return items;
    }

  private:
    std::pmr::monotonic_buffer_resource memory_{4096, std::pmr::new_delete_resource()};
};

}  // namespace scopeline::detail
