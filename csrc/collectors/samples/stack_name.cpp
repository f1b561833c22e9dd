#include "collectors/samples/stack_name.hpp"

#include <algorithm>

#include "base/limits.hpp"

namespace scopeline::detail {
namespace {

constexpr size_t own_frames_kept = 8;

Origin origin_of(const SampledCode& code, const CodeFolders& folders) {
    const std::string& file = code.file;
    const auto begins = [&](const std::string& start) { return file.rfind(start, 0) == 0; };
    const auto has = [&](const std::string& part) { return file.find(part) != std::string::npos; };
    if (begins(folders.profiler + '/')) return Origin::profiler;
    if (begins("<frozen importlib")) return Origin::importer;
    if (begins("<")) {  // generated, or else typed in
        const bool is_typed = begins("<stdin") || begins("<python-input") ||
                              begins("<ipython-input") ||
                              (folders.has_command && file == "<string>");
        return is_typed ? Origin::own : Origin::library;
    }
    if (code.function == "BaseProcess._bootstrap") return Origin::worker_base;
    bool is_library = has("/torchinductor_") || has("/.triton/");
    for (const std::string& root : {folders.standard_library + '/', std::string("/site-packages/"),
                                    std::string("/dist-packages/")}) {
        const std::string main = root + folders.main_module;
        if (!folders.main_module.empty() && (has(main + '/') || has(main + ".py")))
            return Origin::own;
        is_library = is_library || has(root);
    }
    return is_library ? Origin::library : Origin::own;
}

// As forward(), a hook or a data set's method is.
bool is_called_by_torch(const SampledFrame* frame, const SampledFrame* end) {
    do ++frame;
    while (frame != end && frame->code->origin == Origin::profiler);
    if (frame == end || frame->code->origin != Origin::library) return false;
    for (const char* part : {"/torch/nn/modules/module.py", "/torch/autograd/",
                             "/torch/optim/optimizer.py", "/torch/utils/data/"})
        if (frame->code->file.find(part) != std::string::npos) return true;
    return false;
}

// uvloop has no frames, but asyncio.run() starts it.
bool runs_a_loop(const SampledCode& code) {
    return code.function == "BaseEventLoop.run_forever" ||
           (code.function == "Runner.run" && code.file.find("/asyncio/") != std::string::npos) ||
           (code.function == "run" && code.file.find("/trio/") != std::string::npos);
}

class FrameLines {
  public:
    std::string text;

    explicit FrameLines(const char* mark = "") : text(mark) {}

    void add(char mark, const SampledCode& code, int line = 0) {
        text.append(1, '\n').append(1, mark).append(code.function).append(1, '\t');
        if (!file_ || *file_ != code.file) text += code.file;
        text += '\t';
        if (line > 0) text += std::to_string(line);
        file_ = &code.file;
    }

  private:
    const std::string* file_ = nullptr;
};

}  // namespace

const char* state_name(ThreadState state) {
    constexpr const char* names[] = {"running", "waiting", "gil", "device"};
    return names[size_t(state)];
}

StackName name_stack(const std::vector<SampledFrame>& frames, StackReader& reader,
                     const CodeFolders& folders) {
    StackName name;
    std::vector<const SampledFrame*> own;
    size_t own_in_loop = 0;
    const SampledCode *entry = nullptr, *leaf = nullptr;
    for (const SampledFrame& frame : frames) {
        const SampledCode& code = *frame.code;
        if (!code.origin) code.origin = origin_of(code, folders);
        name.is_import = name.is_import || code.origin == Origin::importer;
        const bool is_library = code.origin == Origin::library;
        name.is_in_callback =
            name.is_in_callback || code.is_async || (is_library && code.function == "Handle._run");
        name.is_in_loop = name.is_in_loop || (is_library && runs_a_loop(code));
        if (!name.is_in_loop) own_in_loop = own.size() + (code.origin == Origin::own);
        if (code.origin == Origin::own) {
            const auto is_same = [&](const SampledFrame* inner) { return inner->code == &code; };
            if (own.size() < own_frames_kept && std::none_of(own.begin(), own.end(), is_same))
                own.push_back(&frame);
        } else if (code.origin != Origin::profiler && own.empty()) {
            entry = &code;
            if (!leaf) leaf = &code;
        }
        if (code.origin == Origin::worker_base) break;
    }

    const char* mark = name.is_import                        ? " import"
                       : name.is_in_loop && own_in_loop == 0 ? " loop"
                                                             : "";
    FrameLines whole(mark), brief(mark), in_callback;
    for (size_t at = own.size(); at-- > 0;) {
        const int line = reader.line_of(*own[at]);
        const bool is_called = is_called_by_torch(own[at], frames.data() + frames.size());
        whole.add(is_called ? '+' : '=', *own[at]->code, line);
        if (at == 0) brief.add('=', *own[at]->code, line);
        if (name.is_in_callback && at < own_in_loop) in_callback.add('=', *own[at]->code, line);
    }
    if (leaf) whole.add('>', *entry), whole.add('<', *leaf);
    if (leaf && own.empty()) brief.add('<', *leaf);
    if (leaf && name.is_in_callback) in_callback.add('<', *leaf);
    name.in_callback = std::move(in_callback.text);
    name.whole = std::move(whole.text);
    name.brief = std::move(brief.text);
    name.has_own = !own.empty();
    name.ends_in_own = name.has_own && !leaf;
    return name;
}

std::string own_line(const Interpreter& interpreter, InterpreterThread thread) {
    const std::unique_ptr<StackReader> reader = interpreter.new_reader();
    std::vector<uintptr_t> contexts;
    std::vector<SampledFrame> frames;
    if (!reader->capture(thread, contexts) || !reader->resolve(frames)) return "";
    for (const SampledFrame& frame : frames) {
        const std::string& file = frame.code->file;
        const Origin origin = origin_of(*frame.code, interpreter.folders);
        if (origin == Origin::worker_base) break;
        if (origin == Origin::own)
            return file.substr(file.rfind('/') + 1) + ':' + std::to_string(reader->line_of(frame));
    }
    return "";
}

std::string spell_stack(const std::vector<SampledFrame>& frames, StackReader& reader,
                        const CodeFolders& folders) {
    FrameLines lines;
    for (size_t at = std::min(frames.size(), limits::standing_frames); at-- > 0;) {
        const SampledCode& code = *frames[at].code;
        if (!code.origin) code.origin = origin_of(code, folders);
        if (code.origin == Origin::worker_base) lines = FrameLines();
        if (code.origin != Origin::profiler)
            lines.add(code.origin == Origin::own ? '=' : '>', code, reader.line_of(frames[at]));
    }
    return std::move(lines.text);
}

}  // namespace scopeline::detail
