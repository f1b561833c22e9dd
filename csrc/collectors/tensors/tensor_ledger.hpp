// One session's tensors.
#pragma once

#include "collectors/tensors/open_calls.hpp"
#include "collectors/tensors/tensor_collector.hpp"

namespace scopeline::detail {

// Who caused an event.
struct TensorSource {
    const Recorder* recorder;  // null if the thread is not recorded
    bool is_helper;            // a library's own thread, which works for the one that came last
    uint32_t line;
};

class TensorLedger {
  public:
    GuardView view;

    void begin_anew(Ticks time);
    void set_paused(bool is_paused) { is_paused_ = is_paused; }
    void end_step(const EndedStep& step);
    void forget_steps();

    // Returns whether a checkpoint is due, since the process has grown by much or has run out.
    bool note(const TensorEvent& event, const TensorSource& source);
    void mark(const Recorder& recorder, uint64_t next_node);
    // Returns whether its allocation was not seen.
    bool label(TensorKind kind, const TensorLabel& label, uint64_t thread);
    void release_unseen(uintptr_t address);
    void release_saved(uint64_t thread, const std::vector<uint64_t>& nodes);

    // All but the blocks, which a profile does not need.
    TensorLedger totals() const;
    void add_to(Snapshot& snapshot, const std::vector<std::string>& lines, bool is_whole) const;

  private:
    struct Block {
        int device;
        DeviceLedger::Holding holding;
        TensorPlace made;
        bool is_unseen = false;
    };

    struct Saving {
        TensorCallRef call;
        uint64_t thread = 0, node = 0;
        int64_t bytes = 0;  // its storage's, which a GPU's block rounds up
    };

    using Blocks = std::unordered_map<uintptr_t, Block>;

    DeviceLedger& device(int number) { return devices_.try_emplace(number, start_).first->second; }
    const TensorPlace& place_of(const Block& block) {
        return device(block.device).cells()[block.holding.cell].place;
    }
    bool has_room();
    void remove(Blocks::iterator block);
    void save(Block& block, const TensorLabel& label, uint64_t thread);
    uint32_t owner_of(TensorKind kind, uint64_t owner);
    void add_figures_to(Snapshot& snapshot) const;

    Blocks blocks_;
    std::unordered_map<uintptr_t, Saving> savings_;
    std::unordered_map<uint64_t, uint32_t> layers_;  // their slots, by key
    std::map<int, DeviceLedger> devices_;
    OpenCalls calls_;
    TensorCallRef latest_call_;
    Ticks start_ = 0;
    uint64_t step_ = 0, refused_ = 0;
    bool has_steps_ = false, is_paused_ = false;
    int64_t next_checkpoint_ = 0;
};

}  // namespace scopeline::detail
