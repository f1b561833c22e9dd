// Lets a file add to a list that another one reads, without the reader knowing of the file.
#pragma once

#include <utility>

namespace scopeline::detail {

// Only for objects at namespace scope, marked SCOPELINE_AT_LOAD.
template <class Item>
class Registration {
  public:
    explicit Registration(Item item) : item_(item), next_(std::exchange(first_, this)) {}

    template <class Visit>
    static void for_each(Visit visit) {
        for (const Registration* one = first_; one; one = one->next_) visit(one->item_);
    }

  private:
    static inline const Registration* first_ = nullptr;
    const Item item_;
    const Registration* const next_;
};

// Before the recordings that begin as the library loads.
#define SCOPELINE_AT_LOAD [[gnu::init_priority(101)]] static const

}  // namespace scopeline::detail
