// Reads the slices of a file's later pieces on other threads.
//
// A helper only guesses where a piece's first event starts. Its work is used if the scanner arrives
// at just that place between two events, so no result depends on a guess, or on who read a piece.
#pragma once

#include <condition_variable>
#include <deque>

#include "format/reader/raw_trace.hpp"
#include "os/thread.hpp"

namespace scopeline::detail {

struct ScannedPiece {
    std::string padded;
    // A stretch of whole events, which are slices or of no interest. Empty if none was read.
    size_t from = 0, to = 0;
    uint64_t events = 0;
    std::vector<Slice> slices;     // with their helper's labels
    std::vector<uint32_t> places;  // of those slices in the text
    size_t helper = 0;
    enum class State { waiting, taken, done } state = State::waiting;

    std::string_view text() const { return {padded.data(), padded.size() - cursor_padding}; }
};

class ScanAhead {
  public:
    // It goes on with fewer helpers if threads cannot be started.
    ScanAhead(size_t helpers, bool keep_details);
    ~ScanAhead();

    void push(std::string_view bytes);
    bool is_full() const { return pieces_.size() > 4 * threads_.size(); }
    // The oldest piece, or null. It is valid until the next call of either.
    const ScannedPiece* pop();
    void add_slices(const ScannedPiece& piece, RawTrace& trace);

  private:
    void help(size_t helper, bool keep_details);

    std::mutex mutex_;
    std::condition_variable has_work_, has_result_;
    std::deque<std::unique_ptr<ScannedPiece>> pieces_;
    std::unique_ptr<ScannedPiece> spare_;
    bool is_over_ = false;
    std::vector<BackgroundThread> threads_;
    std::vector<std::vector<uint32_t>> labels_;  // the trace's own, for each helper's
};

}  // namespace scopeline::detail
