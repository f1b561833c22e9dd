#include "format/reader/scanner.hpp"

#include <algorithm>

namespace scopeline::detail {
namespace {

constexpr size_t first_bytes_kept = 64;
constexpr size_t usual_header_bytes = 1 << 20;
constexpr size_t usual_event_bytes = 1 << 16;
constexpr uint64_t free_rereading = 64 << 20;

}  // namespace

void Scanner::append(std::string_view bytes) {
    first_bytes_ += bytes.substr(0, first_bytes_kept - first_bytes_.size());
    buffer_.resize(buffer_.size() - cursor_padding);
    buffer_.reserve(buffer_.size() + bytes.size() + cursor_padding);
    buffer_.append(bytes).append(cursor_padding, '\0');
}

void Scanner::scan() {
    if (size_t(end() - buffer_.data()) < retry_size_ && !is_last_) return;
    Cursor cursor(buffer_.data());
    while (state_ != State::foreign && (cursor.peek(), cursor.at < end())) {
        const char* start = cursor.at;
        item_limit_ = trace_limits::value_bytes;
        const bool taken = step(cursor);
        if (size_t(std::min(cursor.at, end()) - start) > item_limit_)
            refuse_past(item_limit_, "bytes in one value");
        if (taken) continue;
        cursor.at = start;
        break;
    }
    const auto used = size_t((state_ == State::foreign ? end() : cursor.at) - buffer_.data());
    consumed_ += used;
    buffer_.erase(0, used);
    // An unfinished item is read again from its start. Waiting until it doubles keeps that linear.
    const size_t least = item_limit_ == trace_limits::header_bytes ? usual_header_bytes : 0;
    retry_size_ = std::min(std::max(2 * (buffer_.size() - cursor_padding), least), item_limit_ + 1);
}

void Scanner::finish() {
    is_last_ = true;
    scan();
    if (state_ == State::members || state_ == State::events) note(Damage::cut_short, end());
}

bool Scanner::try_skip(size_t bytes, uint64_t events) {
    if (retry_size_ < usual_event_bytes) retry_size_ = 0;
    scan();
    const bool is_due = state_ == State::events && previous_ != '}' && end() == buffer_.data();
    if (!is_due || events_ + events > trace_limits::events) return false;
    consumed_ += bytes;
    events_ += events;
    previous_ = '}';
    return true;
}

bool Scanner::step(Cursor& cursor) {
    switch (state_) {
        case State::events:
            return take_event(cursor);
        case State::members:
            return take_member(cursor);
        case State::start:
            in_object_ = cursor.take('{');
            state_ = in_object_         ? State::members
                     : cursor.take('[') ? State::events
                                        : State::foreign;
            return true;
        case State::ended:
            note(Damage::after_end, cursor.at);
            state_ = State::searching;
            return true;
        default:
            return search(cursor);
    }
}

bool Scanner::take_member(Cursor& cursor) {
    const char* start = cursor.at;
    if (*start == ',') return take_comma(cursor), true;
    if (cursor.take('}')) return state_ = State::ended, true;

    std::string storage;
    std::string_view key, value;
    if (!cursor.key(key, storage)) return give_up_item(cursor, start);
    if (key == "traceEvents" && cursor.take('[')) {
        found_list_ = true;
        previous_ = '[';
        state_ = State::events;
        return true;
    }
    if (key == "scopeline") item_limit_ = trace_limits::header_bytes;
    if (!cursor.value(value, 1)) return give_up_item(cursor, start);
    if (must_wait(cursor)) return false;  // a number may have more digits
    previous_ = '}';
    sink_.member(key, value);
    return true;
}

bool Scanner::take_event(Cursor& cursor) {
    const char* start = cursor.at;
    if (*start == ',') return take_comma(cursor), true;
    if (*start == ']') {
        if (previous_ == ',') note(Damage::stray_comma, start);
        ++cursor.at;
        previous_ = '}';
        state_ = in_object_ ? State::members : State::ended;
        return true;
    }
    RawEvent event;
    if (!event_reader_.read(cursor, event)) return give_up_item(cursor, start);
    if (previous_ == '}') note(Damage::stray_comma, start);
    deliver(event);
    return true;
}

// Looks for the next object that is whole and has a phase.
bool Scanner::search(Cursor& cursor) {
    const char* start = cursor.at;
    if (*start != '{') return cursor.at = std::find(start, end(), '{'), true;
    RawEvent event;
    const bool whole = event_reader_.read(cursor, event);
    if (whole && event.phase()) {
        state_ = State::events;
        deliver(event);
        return true;
    }
    if (!whole && must_wait(cursor)) return false;
    reread_ += uint64_t(cursor.at - start);
    if (reread_ > free_rereading + 8 * position(cursor.at))
        throw Unreadable("it is too damaged to read, near byte " + format_count(position(start)));
    cursor.at = start + 1;
    return true;
}

// The damage may have swallowed the start of the next event, so the search begins inside the item.
bool Scanner::give_up_item(Cursor& cursor, const char* start) {
    if (must_wait(cursor)) return false;
    const bool at_end = cursor.at >= end();
    lost_last_event_ = at_end && state_ == State::events;
    note(at_end ? Damage::cut_short : Damage::unreadable, std::min(cursor.at, end()));
    state_ = State::searching;
    cursor.at = start + 1;
    return true;
}

void Scanner::take_comma(Cursor& cursor) {
    if (previous_ != '}') note(Damage::stray_comma, cursor.at);
    previous_ = ',';
    ++cursor.at;
}

void Scanner::note(Damage kind, const char* place) {
    DamageCount& count = damage_[size_t(kind)];
    if (count.places++ == 0) count.first_byte = position(place);
}

void Scanner::deliver(const RawEvent& event) {
    if (++events_ > trace_limits::events) refuse_past(trace_limits::events, "events");
    previous_ = '}';
    sink_.event(event);
}

}  // namespace scopeline::detail
