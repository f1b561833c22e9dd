#include "format/reader/scan_ahead.hpp"

#include <algorithm>

#include "base/limits.hpp"

namespace scopeline::detail {
namespace {

constexpr int most_guesses = 16;

size_t first_event_in(std::string_view text, EventReader& reader) {
    size_t at = text.find('{');
    for (int guess = 0; guess < most_guesses && at != text.npos; ++guess) {
        Cursor cursor(text.data() + at);
        if (RawEvent event; reader.read(cursor, event) && event.phase()) return at;
        at = text.find('{', at + 1);
    }
    return text.size();
}

void scan_piece(ScannedPiece& piece, EventReader& reader, RawTrace& labels) {
    const std::string_view text = piece.text();
    piece.from = piece.to = first_event_in(text, reader);
    Cursor cursor(text.data() + piece.from);
    // Past the cap on shapes, a label would depend on which pieces the helper has seen.
    while (labels.labels.size() < limits::shapes) {
        const auto place = uint32_t(cursor.at - text.data());
        RawEvent event;
        if (!reader.read(cursor, event) || !event.saved_index.empty()) return;
        if (!RawTrace::passes_over(event.phase())) {
            const auto slice = event.phase() == 'X' ? labels.slice_of(event) : std::nullopt;
            if (!slice) return;
            piece.slices.push_back(*slice);
            piece.places.push_back(place);
        }
        ++piece.events;
        piece.to = size_t(cursor.at - text.data());
        if (!cursor.take(',')) return;
        cursor.peek();
    }
}

}  // namespace

ScanAhead::ScanAhead(size_t helpers, bool keep_details) : threads_(helpers), labels_(helpers) {
    for (size_t helper = 0; helper < helpers; ++helper)
        error_boundary([&] {
            threads_[helper].start("scopeline-read",
                                   [this, helper, keep_details] { help(helper, keep_details); });
        });
}

ScanAhead::~ScanAhead() {
    {
        const std::lock_guard lock(mutex_);
        is_over_ = true;
    }
    has_work_.notify_all();
    for (BackgroundThread& thread : threads_) thread.join();
}

void ScanAhead::push(std::string_view bytes) {
    auto piece = std::make_unique<ScannedPiece>();
    if (spare_) piece->padded = std::move(spare_->padded);
    piece->padded.reserve(bytes.size() + cursor_padding);
    piece->padded.assign(bytes).append(cursor_padding, '\0');
    {
        const std::lock_guard lock(mutex_);
        pieces_.push_back(std::move(piece));
    }
    has_work_.notify_one();
}

const ScannedPiece* ScanAhead::pop() {
    std::unique_lock lock(mutex_);
    if (pieces_.empty()) return nullptr;
    has_result_.wait(lock, [&] { return pieces_.front()->state != ScannedPiece::State::taken; });
    spare_ = std::move(pieces_.front());
    pieces_.pop_front();
    return spare_.get();
}

void ScanAhead::add_slices(const ScannedPiece& piece, RawTrace& trace) {
    std::vector<uint32_t>& labels = labels_[piece.helper];
    for (size_t at = 0; at < piece.slices.size(); ++at) {
        Slice slice = piece.slices[at];
        if (slice.label >= labels.size()) labels.resize(slice.label + 1, none);
        if (labels[slice.label] == none) {
            Cursor cursor(piece.padded.data() + piece.places[at]);
            RawEvent event;
            EventReader().read(cursor, event);
            labels[slice.label] = trace.label_of(event, false);
        }
        slice.label = labels[slice.label];
        trace.add(slice);
    }
}

// Helpers take the newest piece and the scanner the oldest, so it seldom waits, and does whatever
// they have no time for.
void ScanAhead::help(size_t helper, bool keep_details) {
    std::optional<RawTrace> labels;
    EventReader reader;
    std::unique_lock lock(mutex_);
    while (!is_over_) {
        const auto newest = std::find_if(pieces_.rbegin(), pieces_.rend(), [](const auto& piece) {
            return piece->state == ScannedPiece::State::waiting;
        });
        if (newest == pieces_.rend()) {
            has_work_.wait(lock);
            continue;
        }
        ScannedPiece& piece = **newest;
        piece.state = ScannedPiece::State::taken;
        piece.helper = helper;
        lock.unlock();
        // The scanner will meet the same refusal, if it is a true one.
        const bool is_sound = error_boundary([&] {
            scan_piece(piece, reader, labels ? *labels : labels.emplace(keep_details));
            return true;
        });
        lock.lock();
        if (!is_sound) piece.to = piece.from;
        piece.state = ScannedPiece::State::done;
        has_result_.notify_one();
        if (!is_sound) return;
    }
}

}  // namespace scopeline::detail
