// The name of a SCOPELINE_FUNCTION() scope, made from __PRETTY_FUNCTION__ while compiling.
// Part of scopeline.hpp. GCC and Clang spell one function as
//   void nn::Layer<T>::run(U) const [with U = int; T = float]
//   void nn::Layer<float>::run(U) const [T = float, U = int]
// and its name is nn::Layer<float>::run<int>.
#ifndef SCOPELINE_FUNCTION_NAME_HPP
#define SCOPELINE_FUNCTION_NAME_HPP

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace scopeline::detail {

// A name that is too long keeps its start, and ends in a hash of the rest.
struct FunctionName {
    static constexpr size_t longest = 100, hash_digits = 8;

    char text[longest + 4 + hash_digits]{};  // the 14 words of SCOPELINE_DETAIL_FUNCTION
    size_t size = 0;
    uint32_t hash = 0;

    constexpr void add(std::string_view more) {
        for (const char letter : more) {
            if (size < longest || (hash == 0 && (letter & 0xc0) == 0x80 && size < longest + 3))
                text[size++] = letter;  // a character of several bytes stays whole
            else
                hash = (hash ^ static_cast<unsigned char>(letter)) * 0x1000193 + 1;
        }
    }

    constexpr void add(unsigned number) {
        if (number >= 10) add(number / 10);
        add(std::string_view("0123456789").substr(number % 10, 1));
    }

    // Eight of its letters.
    constexpr uint64_t word(size_t number) const {
        uint64_t letters = 0;
        for (size_t at = 8; at-- > 0;)
            letters = letters << 8 | static_cast<unsigned char>(text[8 * number + at]);
        return letters;
    }

    static constexpr FunctionName of_words(std::initializer_list<uint64_t> words) {
        FunctionName name;
        for (uint64_t letters : words)
            for (; letters != 0; letters >>= 8) name.text[name.size++] = static_cast<char>(letters);
        return name;
    }

    constexpr void finish() {
        if (hash == 0) return;
        text[size++] = '~';
        for (size_t digit = 0; digit < hash_digits; ++digit)
            text[size++] = "0123456789abcdef"[hash >> 4 * digit & 15];
    }
};

namespace signature {

using Text = std::string_view;

constexpr char letter_at(Text text, size_t at) { return at < text.size() ? text[at] : '\0'; }

constexpr bool is_word_letter(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || letter == '_' || (letter & 0x80);
}

constexpr bool has_at(Text text, size_t at, Text part) {
    for (const char letter : part)
        if (letter_at(text, at++) != letter) return false;
    return true;
}

// The length of the first of them that stands there, or 0.
constexpr size_t any_at(Text text, size_t at, std::initializer_list<Text> parts) {
    for (const Text part : parts)
        if (has_at(text, at, part)) return part.size();
    return 0;
}

constexpr Text word_at(Text text, size_t at) {
    size_t end = at;
    while (is_word_letter(letter_at(text, end))) ++end;
    return text.substr(at, end - at);
}

constexpr Text base_name(Text path) {
    size_t start = path.size();
    while (start > 0 && path[start - 1] != '/') --start;
    return path.substr(start);
}

// Past one word, character literal, pair of brackets with all inside it, or other letter.
constexpr size_t past(Text text, size_t at) {
    if (is_word_letter(text[at])) return at + word_at(text, at).size();
    size_t brackets = 0, angles = 0;  // inside other brackets, < and > may be operators
    do {
        const char letter = text[at++];
        if (letter == '\'' && letter_at(text, at + 1) == '\'') at += 2;
        if (letter == '(' || letter == '[' || letter == '{') ++brackets;
        if ((letter == ')' || letter == ']' || letter == '}') && brackets > 0) --brackets;
        if (brackets > 0) continue;
        if (letter == '-' && letter_at(text, at) == '>') ++at;
        if (letter == ' ' && angles > 0) at += any_at(text, at, {"< ", "<= ", "<< ", ">= "});
        if (letter == '<') ++angles;
        if (letter == '>' && angles > 0) --angles;
    } while (at < text.size() && brackets + angles > 0);
    return at;
}

// From the word "operator" to its parameters.
constexpr size_t past_operator(Text text, size_t at) {
    at += Text("operator").size();
    if (has_at(text, at, "()")) return at + 2;
    const bool names_a_type = letter_at(text, at) == ' ';
    while (at < text.size() && text[at] != '(') at = names_a_type ? past(text, at) : at + 1;
    return at;
}

constexpr size_t past_qualifiers(Text text, size_t at) {
    while (const size_t size = any_at(text, at, {" const", " volatile", " mutable", " &&", " &"}))
        at += size;
    return at;
}

constexpr bool is_unnamed_type(Text text, size_t at) {
    return any_at(text, at, {"(anonymous ", "(unnamed ", "(lambda"}) > 0;
}

// With its namespaces and classes, and any function that it is local to.
constexpr Text qualified_name(Text text) {
    size_t start = 0;
    for (size_t at = 0, next = 0; at < text.size(); at = next) {
        const Text word = word_at(text, at);
        next = word == "operator" ? past_operator(text, at) : past(text, at);
        if (word == "decltype" && next + 1 < text.size()) {
            next = past(text, next + (text[next] == ' '));
        } else if (has_at(text, at, "<lambda(")) {
            const size_t end = next;
            next = past_qualifiers(text, next);
            if (next == text.size() || has_at(text, next, " ["))
                return text.substr(start, end - start);
        } else if (text[at] == ' ' || text[at] == '*' || text[at] == '&') {
            start = next;
        } else if (text[at] == '(' && !is_unnamed_type(text, at)) {
            if (at == start)
                start = next = at + 1;  // it returns a pointer to a function or an array
            else if (next = past_qualifiers(text, next); !has_at(text, next, "::"))
                return text.substr(start, at - start);
        }
    }
    return {};
}

class Namer {
  public:
    constexpr explicit Namer(Text text) : qualified_(qualified_name(text)) {
        if (qualified_.empty()) return;
        size_t at = size_t(qualified_.data() - text.data()) + qualified_.size();
        while (at < text.size() && !has_at(text, at, " [")) at = past(text, at);
        if (at < text.size()) read_arguments(text.substr(at + 2, text.size() - at - 3));
    }

    constexpr FunctionName name_at(Text plain, Text file, unsigned line) {
        if (!from_gcc_) mark_arguments_of_classes();
        add(qualified_.empty() ? plain : qualified_, from_gcc_);
        const bool is_lambda = ends_in_lambda_, is_alone = name_.size == Text("lambda").size();
        bool any = false;
        for (size_t at = 0; at < count_; ++at) {
            if (arguments_[at].is_shown || arguments_[at].value.empty()) continue;
            name_.add(any ? ", " : "<");
            add(arguments_[at].value, false);
            any = true;
        }
        if (any) name_.add(">");
        if (is_lambda) {
            name_.add("@");
            if (is_alone) name_.add(base_name(file)), name_.add(":");
            name_.add(line);
        }
        name_.finish();
        return name_;
    }

  private:
    struct Argument {
        Text parameter{}, value{};
        bool is_shown = false;
    };
    static constexpr size_t most_arguments = 32;  // the last takes all that follow

    constexpr void read_arguments(Text list) {
        from_gcc_ = has_at(list, 0, "with ");
        for (size_t start = from_gcc_ ? 5 : 0, end = 0; start < list.size(); start = end + 2) {
            size_t equals = start;
            while (equals < list.size() && !has_at(list, equals, " = "))
                equals = past(list, equals);
            if (equals >= list.size()) return;
            const char separator = count_ + 1 == most_arguments ? '\0' : from_gcc_ ? ';' : ',';
            for (end = equals + 3; end < list.size() && list[end] != separator;)
                end = past(list, end);
            add_argument(list.substr(start, equals - start),
                         list.substr(equals + 3, end - equals - 3));
        }
    }

    // GCC also lists what the aliases in the signature stand for.
    constexpr void add_argument(Text key, Text value) {
        size_t start = key.size();
        while (start > 0 && is_word_letter(key[start - 1])) --start;
        const bool is_alias = start == key.size() || has_at(key, start - 2, "::") ||
                              (start == 0 && has_at(key, key.size() - 2, "_t"));
        if (from_gcc_ && is_alias) return;
        const bool is_pack = letter_at(value, 0) == (from_gcc_ ? '{' : '<');
        if (is_pack && past(value, 0) == value.size()) value = value.substr(1, value.size() - 2);
        arguments_[count_++] = {key.substr(start), value, false};
    }

    // Clang has put them in already, and lists them first.
    constexpr void mark_arguments_of_classes() {
        size_t next = 0;
        for (size_t at = 1; at < qualified_.size() && next < count_; ++at) {
            const Text value = arguments_[next].value;
            if (!any_at(qualified_, at - 1, {"<", " "}) || !has_at(qualified_, at, value) ||
                !any_at(qualified_, at + value.size(), {",", ">"}))
                continue;
            arguments_[next++].is_shown = true;
            at += value.size();
        }
    }

    constexpr void add(Text text, bool has_parameters) {
        for (size_t at = 0; at < text.size();) {
            ends_in_lambda_ = false;
            if (const size_t noise = any_at(text, at,
                                            {"std::", "__cxx11::", "__1::", "{anonymous}::",
                                             "(anonymous namespace)::", " ..."}))
                at += noise;
            else if (is_word_letter(text[at]))
                at = add_word(text, at, has_parameters);
            else
                at = add_sign(text, at);
        }
    }

    constexpr size_t add_word(Text text, size_t at, bool has_parameters) {
        if (const size_t size =
                any_at(text, at,
                       {"basic_string<char>",
                        "basic_string<char, std::char_traits<char>, std::allocator<char> >"}))
            return name_.add("string"), at + size;
        if (const size_t size = any_at(text, at, {"operator()"}))
            return name_.add("operator()"), at + size;
        const Text word = word_at(text, at);
        for (size_t one = 0; has_parameters && one < count_; ++one)
            if (arguments_[one].parameter == word && letter_at(text, at - 1) != ':') {
                arguments_[one].is_shown = true;
                add(arguments_[one].value, false);
                return at + word.size();
            }
        return name_.add(word), at + word.size();
    }

    constexpr size_t add_sign(Text text, size_t at) {
        const bool opens = text[at] == '(' || has_at(text, at, "<lambda(");
        const size_t end = opens ? past(text, at) : at + 1;
        if (has_at(text, at, "(lambda at ")) {
            const Text place = base_name(text.substr(at + 11, end - at - 12));
            return name_.add("lambda@"), name_.add(place), end;
        }
        if (is_unnamed_type(text, at) && has_at(text, end, "::operator()")) {
            name_.add("lambda");
            ends_in_lambda_ = true;
            return end + Text("::operator()").size();
        }
        if (opens && text[at] == '<') {
            name_.add("lambda");
            ends_in_lambda_ = true;
            return past_qualifiers(text, end);
        }
        // The parameters of an enclosing function.
        if (opens && !is_unnamed_type(text, at) && has_at(text, past_qualifiers(text, end), "::"))
            return past_qualifiers(text, end);
        if (!any_at(text, at, {" *", " &", " >", " ["})) name_.add(text.substr(at, 1));
        return at + 1;
    }

    Text qualified_;
    Argument arguments_[most_arguments]{};
    size_t count_ = 0;
    bool from_gcc_ = false;
    bool ends_in_lambda_ = false;
    FunctionName name_{};
};

}  // namespace signature
}  // namespace scopeline::detail

#endif
