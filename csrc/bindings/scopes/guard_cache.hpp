// The guards of recent names, so that `with scope("name")` allocates nothing.
#pragma once

#include "bindings/python/cpython.hpp"
#include "recorder/parents.hpp"

namespace scopeline::detail {

// Needs no constructor: all zeros is an empty cache. Names are exact str objects.
class GuardCache {
  public:
    static constexpr Py_ssize_t longest_name = 1024;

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

// The same for scopes with a parent, of which there are fewer. The latest takes a slot over.
class LinkedGuardCache {
  public:
    PyObject* find_same(PyObject* name, const Parent& parent) const {
        const Slot& slot = slots_[position(name, parent)];
        return slot.name == name && slot.path == parent.path && slot.call == parent.call
                   ? slot.guard
                   : nullptr;
    }

    void add(PyObject* name, const Parent& parent, PyObject* guard) {
        if (PyUnicode_GET_LENGTH(name) > GuardCache::longest_name) return;
        Slot& slot = slots_[position(name, parent)];
        slot.path = parent.path;
        slot.call = parent.call;
        Py_XSETREF(slot.name, Py_NewRef(name));
        Py_XSETREF(slot.guard, Py_NewRef(guard));
    }

    void clear() {
        for (Slot& slot : slots_) {
            Py_CLEAR(slot.name);
            Py_CLEAR(slot.guard);
        }
    }

  private:
    static constexpr size_t capacity = 1024;

    struct Slot {
        PyObject* name;
        uint64_t path, call;
        PyObject* guard;
    };

    static size_t position(PyObject* name, const Parent& parent) {
        return (reinterpret_cast<uintptr_t>(name) >> 4 ^ (parent.path ^ parent.call) >> 8) %
               capacity;
    }

    Slot slots_[capacity];
};

}  // namespace scopeline::detail
