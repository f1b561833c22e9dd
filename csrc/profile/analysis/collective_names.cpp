#include "profile/analysis/collective_names.hpp"

#include <atomic>
#include <cstdlib>
#include <string>
#include <vector>

#include "profile/lists.hpp"

namespace scopeline::detail {
namespace {

// Each starts a word of the name, in any case and with or without underscores.
constexpr const char* collective_words[] = {
    // Libraries.
    "nccl", "rccl", "hccl", "xccl", "oneccl", "msccl", "nvshmem", "rocshmem", "hcomsend",
    "hcomreceive", "hcombroadcast", "hcomreduce",
    // Operations.
    "allreduce", "allgather", "reducescatter", "alltoall",
    // The custom all-reduce of vLLM and SGLang.
    "crossdevicereduce", "quickreduce",
    // Expert parallelism. A bare "dispatch" or "combine" is as often part of attention.
    "intranode::", "internode::", "internodell::", "hybridep::", "epdispatch", "epcombine",
    "a2adispatch", "a2acombine"};
constexpr std::string_view collective_functions[] = {"dispatchKernel", "combineKernel"};

// An older list is never freed: another thread may be reading it.
std::atomic<const std::string*> own_words{nullptr};

bool is_lower_case(char letter) { return letter >= 'a' && letter <= 'z'; }
bool is_upper_case(char letter) { return letter >= 'A' && letter <= 'Z'; }

std::string in_lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower)
        if (is_upper_case(letter)) letter = char(letter - 'A' + 'a');
    return lower;
}

bool has_known_word(std::string_view function) {
    std::string plain;
    std::vector<bool> starts_word;  // so that small_reduce is no all_reduce
    char before = ' ';
    for (char letter : function) {
        if (letter != '_') {
            plain += letter;
            starts_word.push_back(is_lower_case(before) ? is_upper_case(letter)
                                                        : !is_upper_case(before));
        }
        before = letter;
    }
    plain = in_lower_case(plain);
    for (const char* word : collective_words)
        for (size_t at = 0; (at = plain.find(word, at)) != std::string::npos; ++at)
            if (starts_word[at]) return true;
    return false;
}

bool has_own_word(std::string_view name) {
    const std::string* words = own_words;
    if (!words) return false;
    const std::string lower = in_lower_case(name);
    for (size_t from = 0, to; from < words->size(); from = to + 1) {
        to = std::min(words->find_first_of(", ", from), words->size());
        if (to > from && lower.find(words->substr(from, to - from)) != lower.npos) return true;
    }
    return false;
}

}  // namespace

bool is_communication(std::string_view name) {
    const std::string_view function = name.substr(0, name.find('<'));
    const std::string_view last = function.substr(function.find_last_of(": ") + 1);
    return has_known_word(function) || has_own_word(name) ||
           std::count(std::begin(collective_functions), std::end(collective_functions), last) > 0;
}

void read_communication_words() {
    const char* given = std::getenv("SCOPELINE_COMMUNICATION");
    const std::string words = in_lower_case(given ? given : "");
    const std::string* known = own_words;
    if (known ? *known != words : !words.empty()) own_words = new std::string(words);
}

}  // namespace scopeline::detail
