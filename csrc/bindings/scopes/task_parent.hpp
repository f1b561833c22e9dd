// Tells a new task which scope created it, through a context variable.
//
// Setting a variable costs more than a whole scope. So the variable holds a mutable note, which is
// updated in place for as long as no copy of the context can see it.
#pragma once

#include "bindings/python/cpython.hpp"
#include "bindings/python/objects.hpp"
#include "recorder/frame.hpp"

namespace scopeline::detail {

class TaskParent {
  public:
    static nb::handle create_variable();

    // The creator's place for a task that runs in `context`.
    static Place inherited(PyObject* context);

    // After each entry and exit: the place to bring up to date, which is null without memory.
    Place* place_in(PyObject* context) {
        PyObject* variables = fields_of_context(context)->variables;
        const bool is_private = refers_to(variables_.ptr(), variables) && Py_REFCNT(variables) == 1;
        return is_private || replace(context) ? &note().place : nullptr;
    }
    // After that, for a task whose stack is empty.
    const Place& inherited_place() const { return note().inherited; }

    // A copy that has run since may hold the note without sharing the variables any more.
    void forget() { variables_.reset(); }

  private:
    struct Note {
        PyObject base;
        Place place;
        Place inherited;
        PyObject* context;  // weak: the one in which the note was set
    };

    Note& note() const { return *reinterpret_cast<Note*>(note_.ptr()); }
    bool replace(PyObject* context);

    nb::object note_;
    nb::object variables_;  // weak, so that the program's values die when they should
};

}  // namespace scopeline::detail
