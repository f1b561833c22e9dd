// Reads one file, ours or another tool's, from bytes in UTF-8.
#pragma once

#include <string>

#include "format/reader/raw_trace.hpp"
#include "format/reader/saved_profile.hpp"
#include "format/reader/scan_ahead.hpp"
#include "format/reader/scanner.hpp"
#include "profile/analysis/collective_names.hpp"

namespace scopeline::detail {

// Each step throws Unreadable if the file can give no profile. Lesser damage becomes a warning.
class TraceReader final : Scanner::Sink {
  public:
    // The name is for warnings. A long file is read with that many more threads.
    TraceReader(std::string name, bool keep_events, SlowestSoFar* slowest = nullptr,
                size_t helpers = 0)
        : name_(std::move(name)),
          keeps_events_(keep_events),
          helpers_(helpers),
          trace_(keep_events),
          saved_(keep_events, slowest ? *slowest : own_slowest_) {
        read_communication_words();
    }

    void feed(std::string_view bytes);
    Profile finish() &&;

  private:
    void event(const RawEvent& event) override;
    void member(std::string_view key, std::string_view value) override;

    void scan(std::string_view bytes);
    void take(const ScannedPiece& piece);
    std::string why_empty() const;
    void add_warnings(Profile& profile) const;

    const std::string name_;
    const bool keeps_events_;
    const size_t helpers_;
    Scanner scanner_{*this};
    RawTrace trace_;
    SlowestSoFar own_slowest_;
    SavedProfile saved_;
    std::optional<ScanAhead> ahead_;
    bool has_our_events_ = false;
    uint64_t foreign_ = 0;  // events in a file of ours that its statistics do not count
};

}  // namespace scopeline::detail
