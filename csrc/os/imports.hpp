// Redirects the calls that a loaded library makes to an exported function. Other libraries' calls
// stay as they are.
#pragma once

namespace scopeline::detail {

// The function that the library would call by that name, or null.
void* imported_function(const char* library, const char* symbol);

// False if the library is not loaded, or does not call it by name.
bool redirect_import(const char* library, const char* symbol, void* function);

template <class Function>
class Import {
  public:
    Function* original = nullptr;  // stays set, for calls that are under way

    constexpr Import(const char* library, const char* symbol)
        : library_(library), symbol_(symbol) {}

    bool redirect(Function* function) {
        if (!original) original = reinterpret_cast<Function*>(imported_function(library_, symbol_));
        return original && redirect_import(library_, symbol_, reinterpret_cast<void*>(function));
    }

    void restore() {
        if (original) redirect(original);
    }

  private:
    const char *library_, *symbol_;
};

}  // namespace scopeline::detail
