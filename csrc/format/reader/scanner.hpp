// Splits a stream of bytes into events and top-level values, and gets past damage.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "format/reader/raw_event.hpp"

namespace scopeline::detail {

enum class Damage { unreadable, cut_short, stray_comma, after_end, end };

struct DamageCount {
    uint64_t places = 0;
    uint64_t first_byte = 0;
};

// Holds only the item that it has not finished. How the bytes are split changes no result.
class Scanner {
  public:
    // What it is given lasts until the call returns.
    struct Sink {
        virtual void event(const RawEvent& event) = 0;
        virtual void member(std::string_view key, std::string_view value) = 0;

      protected:
        ~Sink() = default;
    };

    explicit Scanner(Sink& sink) : sink_(sink) {}

    void append(std::string_view bytes);
    void scan();
    void finish();
    // Passes events that were read elsewhere, unless anything but an event is due next.
    bool try_skip(size_t bytes, uint64_t events);

    const DamageCount& damage(Damage kind) const { return damage_[size_t(kind)]; }
    bool found_event_list() const { return found_list_; }
    bool lost_last_event() const { return lost_last_event_; }
    std::string_view first_bytes() const { return first_bytes_; }
    bool is_blank() const { return state_ == State::start; }
    bool is_json() const { return state_ != State::foreign; }

  private:
    enum class State { start, foreign, members, events, searching, ended };

    // Each takes one item and returns true, or returns false to wait for more bytes.
    bool step(Cursor& cursor);
    bool take_member(Cursor& cursor);
    bool take_event(Cursor& cursor);
    bool search(Cursor& cursor);

    bool must_wait(const Cursor& cursor) const { return cursor.at >= end() && !is_last_; }
    bool give_up_item(Cursor& cursor, const char* start);
    void take_comma(Cursor& cursor);
    void note(Damage kind, const char* place);
    void deliver(const RawEvent& event);
    const char* end() const { return buffer_.data() + buffer_.size() - cursor_padding; }
    uint64_t position(const char* place) const {
        return consumed_ + uint64_t(place - buffer_.data());
    }

    Sink& sink_;
    EventReader event_reader_;
    std::string buffer_ = std::string(cursor_padding, '\0');
    std::string first_bytes_;
    uint64_t consumed_ = 0;
    size_t retry_size_ = 0;
    size_t item_limit_ = trace_limits::value_bytes;
    uint64_t events_ = 0;
    uint64_t reread_ = 0;
    std::array<DamageCount, size_t(Damage::end)> damage_{};
    State state_ = State::start;
    char previous_ = '[';  // '[' for any opening, ',' or '}' for any item
    bool in_object_ = false;
    bool found_list_ = false;
    bool lost_last_event_ = false;
    bool is_last_ = false;
};

}  // namespace scopeline::detail
