// The guards of recent names, so that `with scope("name")` allocates nothing.
#pragma once

#include "bindings/python/cpython.hpp"

namespace scopeline::detail {

// Needs no constructor: all zeros is an empty cache. Names are exact str objects.
class GuardCache {
  public:
    // Finds only the very object that is cached, as a literal is. Takes any object.
    PyObject* find_same(PyObject* name) const {
        if (!PyUnicode_CheckExact(name)) return nullptr;
        for (size_t at = size_t(cached_hash(name));; ++at) {
            const Slot& slot = slots_[at % capacity];
            if (slot.name == name || !slot.name) return slot.guard;
        }
    }

    PyObject* find_equal(PyObject* name) {
        Slot& slot = slot_for(name);
        // A literal will come again as the same object.
        if (slot.name && PyUnicode_CHECK_INTERNED(name)) Py_SETREF(slot.name, Py_NewRef(name));
        return slot.guard;
    }

    void add(PyObject* name, PyObject* guard) {
        if (PyUnicode_GET_LENGTH(name) > longest_name) return;
        if (size_ == capacity / 2) clear();
        slot_for(name) = {Py_NewRef(name), Py_NewRef(guard)};
        ++size_;
    }

    void clear() {
        for (size_t at = 0; size_ > 0; ++at) {
            if (!slots_[at].name) continue;
            Py_CLEAR(slots_[at].name);
            Py_CLEAR(slots_[at].guard);
            --size_;
        }
    }

  private:
    static constexpr size_t capacity = 8192;
    static constexpr Py_ssize_t longest_name = 1024;

    struct Slot {
        PyObject* name;
        PyObject* guard;
    };

    static Py_hash_t cached_hash(PyObject* name) {
        return reinterpret_cast<PyASCIIObject*>(name)->hash;
    }

    Slot& slot_for(PyObject* name) {
        const Py_hash_t hash = PyObject_Hash(name);
        for (size_t at = size_t(hash);; ++at) {
            Slot& slot = slots_[at % capacity];
            if (!slot.name) return slot;
            if (cached_hash(slot.name) == hash && PyUnicode_Compare(slot.name, name) == 0)
                return slot;
        }
    }

    Slot slots_[capacity];
    size_t size_;
};

}  // namespace scopeline::detail
