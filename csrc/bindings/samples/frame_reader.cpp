#include "bindings/samples/frame_reader.hpp"

#include <cstring>
#include <unordered_map>

#include <tuple>
#include <utility>
#include "base/limits.hpp"
#include "bindings/samples/frame_layout.hpp"
#include "os/safe_copy.hpp"

namespace scopeline::detail {
namespace {

uintptr_t as_address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// Not Py_TYPE(), which newer versions make a call that expects a real object.
template <class Copy>
bool is_copy_of(const Copy& copy, const PyTypeObject& type) {
    PyObject head;
    std::memcpy(&head, &copy, sizeof head);
    return head.ob_type == &type;
}

void append_character(std::string& text, uint32_t character) {
    if (character < ' ' || character > 0x10ffff) character = '?';
    const int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    text += char(more ? 0xff80 >> more | character >> 6 * more : character);
    for (int part = more; part-- > 0;) text += char(0x80 | (character >> 6 * part & 63));
}

struct KnownCode : SampledCode {
    // A code object that is freed gives its address to another.
    using Identity = std::tuple<void*, void*, void*, int, Py_ssize_t>;
    static Identity identity_of(const PyCodeObject& code) {
        return {code.co_qualname, code.co_filename, code.co_linetable, code.co_firstlineno,
                code.ob_base.ob_size};
    }

    Identity identity{};
    uint64_t reading = 0;  // in which it was last seen
    size_t position = 0;   // among that reading's codes
    bool is_lasting = false;
    mutable std::optional<std::string> line_table{};
};

class FrameReader final : public StackReader {
  public:
    void list_threads(std::vector<InterpreterThread>& threads) override {
        threads.clear();
        // The main interpreter is static, so these two read nothing that can be freed.
        PyInterpreterState* main = Py_IsInitialized() ? PyInterpreterState_Main() : nullptr;
        uintptr_t address = main ? as_address(PyInterpreterState_ThreadHead(main)) : 0;
        PyThreadState state;
        for (size_t count = 0; address && count < limits::sampled_threads; ++count) {
            if (!memory_.copy(state, address) || state.interp != main) return;
            if (has_frames(state, address) && state.native_thread_id)
                threads.push_back({address, int(state.native_thread_id)});
            address = as_address(state.next);
        }
    }

    bool capture(const InterpreterThread& thread, std::vector<uintptr_t>& contexts) override {
        frames_.clear();
        window_size_ = 0;
        PyThreadState state;
        uintptr_t address;
        if (!memory_.copy(state, thread.state) || int(state.native_thread_id) != thread.system_id ||
            !memory_.copy(address, place_of_running_frame(state, thread.state)))
            return false;
        for (size_t depth = 0; address && depth < limits::sampled_depth; ++depth) {
            FrameFields frame;
            if (!read_frame(address, frame) || frame.previous == address) return false;
            if (!frame.is_shim()) frames_.push_back(frame);
            address = frame.previous;
        }

        constexpr size_t most_contexts = 8;
        contexts.clear();
        context_changes_ = state.context_ver;
        ContextFields context;
        for (address = as_address(state.context); address && contexts.size() < most_contexts;
             address = as_address(context.previous)) {
            contexts.push_back(address);
            if (!memory_.copy(context, address)) break;
        }
        contexts.push_back(0);  // a thread's own is made only when it is needed
        return true;
    }

    bool resolve(std::vector<SampledFrame>& frames) override {
        constexpr size_t most_codes = 4096, readings_remembered = 1024;
        if (++readings_ % readings_remembered == 0 || codes_.size() > most_codes) codes_.clear();
        frames.clear();
        addresses_.clear();
        for (const FrameFields& frame : frames_) {
            KnownCode& known = codes_[frame.code()];
            if (std::exchange(known.reading, readings_) == readings_) continue;
            known.position = addresses_.size();
            addresses_.push_back(frame.code());
        }
        if (!memory_.copy_each(copies_, addresses_)) return false;
        for (size_t at = 0; at < copies_.size(); ++at)
            if (!refresh(codes_[addresses_[at]], copies_[at])) return false;

        const auto word_at = [&](uintptr_t address) {
            uintptr_t word;
            return memory_.copy(word, address) ? word : 0;
        };
        for (const FrameFields& frame : frames_) {
            const KnownCode& known = codes_[frame.code()];
            const PyCodeObject& code = copies_[known.position];
            const intptr_t instruction =
                intptr_t(frame.instruction - bytecode_of(frame, code, word_at)) / instruction_size;
            if (instruction < -1 || instruction > code.ob_base.ob_size) return false;
            // Or else it has yet to start, or is the interpreter's own.
            if (frame.is_generator() || instruction >= code._co_firsttraceable)
                frames.push_back({&known, int(instruction)});
        }
        return true;
    }

    uint64_t context_changes() const override { return context_changes_; }

    int line_of(const SampledFrame& frame) override {
        constexpr Py_ssize_t longest_table = 1 << 18;
        const auto& known = static_cast<const KnownCode&>(*frame.code);
        if (!known.line_table) {
            const uintptr_t address = as_address(std::get<2>(known.identity));
            PyVarObject head;
            if (!memory_.copy(head, address) || !is_copy_of(head, PyBytes_Type)) return 0;
            std::string table(size_t(std::clamp<Py_ssize_t>(head.ob_size, 0, longest_table)), 0);
            if (!memory_.copy(table.data(), address + offsetof(PyBytesObject, ob_sval),
                              table.size()))
                return 0;
            known.line_table = std::move(table);
        }
        return line_in_table(*known.line_table, std::get<3>(known.identity), frame.instruction);
    }

  private:
    // Callers lie just below their callees, so one copy holds many frames as they were at one time.
    bool read_frame(uintptr_t address, FrameFields& frame) {
        // A short generator has often yielded by now. Giving up would count it too seldom.
        constexpr int attempts = 8;
        if (address % alignof(FrameFields) != 0) return false;
        for (int attempt = 0; attempt < attempts; ++attempt) {
            // The address may be any number, and a sum with it would wrap.
            if (attempt > 0 || window_size_ == 0 ||
                address - window_start_ > window_size_ - sizeof frame) {
                window_start_ = address - address % smallest_page;
                window_size_ = address + sizeof frame - window_start_;
                if (!memory_.copy(window_, window_start_, window_size_)) return false;
            }
            std::memcpy(&frame, window_ + (address - window_start_), sizeof frame);
            if (frame.looks_live()) return true;
        }
        return false;
    }

    bool refresh(KnownCode& known, const PyCodeObject& code) const {
        if (!is_copy_of(code, PyCode_Type)) return false;
        if (known.is_lasting && known.identity == KnownCode::identity_of(code)) return true;
        known.is_lasting = false;
        known.is_async = code.co_flags & (CO_COROUTINE | CO_ASYNC_GENERATOR);
        known.origin.reset();
        known.line_table.reset();
        known.identity = KnownCode::identity_of(code);
        if (!read_text(code.co_qualname, known.function) ||
            !read_text(code.co_filename, known.file))
            return false;
        // Generated code comes and goes, and all its parts may get the addresses of the last.
        known.is_lasting = known.file[0] != '<' || known.file.rfind("<frozen", 0) == 0;
        return true;
    }

    bool read_text(const PyObject* object, std::string& text) const {
        PyASCIIObject head;
        if (!memory_.copy(head, as_address(object))) return false;
        text = "?";
        if (!is_copy_of(head, PyUnicode_Type)) {
            PyTypeObject type;  // a subclass of str keeps its characters elsewhere
            return memory_.copy(type, as_address(head.ob_base.ob_type)) &&
                   (type.tp_flags & Py_TPFLAGS_UNICODE_SUBCLASS);
        }
        const size_t width = head.state.kind;
        if (!head.state.compact || head.length < 0 || (width != 1 && width != 2 && width != 4))
            return false;
        const size_t length = std::min(size_t(head.length), limits::sampled_name_length);
        union {
            uint8_t narrow[limits::sampled_name_length];
            uint16_t middling[limits::sampled_name_length];
            uint32_t wide[limits::sampled_name_length];
        } data;
        const size_t offset = head.state.ascii ? sizeof head : sizeof(PyCompactUnicodeObject);
        if (!memory_.copy(&data, as_address(object) + offset, length * width)) return false;
        if (length > 0) text.clear();
        for (size_t at = 0; at < length; ++at)
            append_character(text, width == 1   ? data.narrow[at]
                                   : width == 2 ? data.middling[at]
                                                : data.wide[at]);
        return true;
    }

    const SafeCopier memory_{};
    char window_[smallest_page + sizeof(FrameFields)];
    uintptr_t window_start_ = 0;
    size_t window_size_ = 0;
    std::vector<FrameFields> frames_;
    std::vector<uintptr_t> addresses_;
    std::vector<PyCodeObject> copies_;
    std::unordered_map<uintptr_t, KnownCode> codes_;
    uint64_t readings_ = 0, context_changes_ = 0;
};

}  // namespace

std::unique_ptr<StackReader> new_frame_reader() { return std::make_unique<FrameReader>(); }

}  // namespace scopeline::detail
