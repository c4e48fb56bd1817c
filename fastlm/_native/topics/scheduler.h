// Schedules parallel Gibbs sampling over a block partition of the document-word matrix (Yan, Xu and
// Qi, 2009), so that no two threads ever sample the same document or the same word at once.
//
// The documents are split into P shards and the words into 2P blocks. A tile is the tokens of one
// shard and one block. In round r, shard s samples block (2s + r) mod 2P, which another shard
// sampled in round r - 2. So a shard may begin round r once all have finished round r - 2, and
// threads seldom wait. A sweep is 2P rounds.
//
// The topic totals are the only counts that all tiles change, so each thread samples with a private
// copy. In round r, that copy has every change up to round r - 2 and the changes of its own shard,
// and no others. Timing therefore never alters a result.
#pragma once
#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <vector>

namespace topics {

struct Tile {
  int shard, block;
  int64_t sweep;
  bool assigned;  // false if the thread has no tile
};

class TileScheduler {
 public:
  using Totals = std::vector<int64_t>;  // tokens in each topic

  TileScheduler(int shards, const Totals& initial)
      : shards_(shards, Shard{0, false, initial, Totals(initial.size())}),
        rounds_(2, Round{0, initial, Totals(initial.size())}) {}

  // Sets the number of sweeps after which no tile is left. No thread may be sampling.
  void set_sweep_limit(int64_t sweeps) { round_limit_ = sweeps * 2 * size(); }

  // Releases `tile`, if it is assigned, and merges the thread's changes to `totals`. If another
  // tile is wanted and one is left, waits for it, and sets `tile` and `totals` for it.
  void next_tile(Tile& tile, int64_t* totals, bool wanted) {
    std::unique_lock<std::mutex> lock(mutex_);
    if (tile.assigned) {
      const bool round_finished = release(tile, totals);
      if (round_finished || !wanted) ready_.notify_all();  // tiles are free for waiting threads
    }
    while (wanted && tiles_assigned_ < round_limit_ * size() && !try_assign(tile, totals))
      ready_.wait(lock);
  }

 private:
  struct Shard {
    int64_t round;
    bool busy;
    Totals start, delta;  // what its current tile began with, and what its last one changed
  };
  struct Round {
    int shards_finished;
    Totals start, delta;
  };

  int size() const { return static_cast<int>(shards_.size()); }

  bool try_assign(Tile& tile, int64_t* totals) {
    for (int i = 0; i < size(); i++) {  // a thread's last shard comes first: it is in its cache
      const int index = (tile.shard + i) % size(), blocks = 2 * size();
      Shard& shard = shards_[index];
      if (shard.busy || shard.round >= std::min(rounds_finished_ + 2, round_limit_)) continue;
      const Totals& start = rounds_[shard.round % 2].start;
      for (size_t k = 0; k < start.size(); k++) totals[k] = start[k] + shard.delta[k];
      shard.start.assign(totals, totals + start.size());
      tile = {index, int((2 * index + shard.round) % blocks), shard.round / blocks, true};
      tiles_assigned_++;
      shard.busy = true;
      return true;
    }
    return false;
  }

  // Returns whether this was the last tile of its round.
  bool release(Tile& tile, const int64_t* totals) {
    Shard& shard = shards_[tile.shard];
    Round& round = rounds_[shard.round++ % 2];
    const Round& next = rounds_[shard.round % 2];
    tile.assigned = shard.busy = false;
    for (size_t k = 0; k < shard.delta.size(); k++) {
      shard.delta[k] = totals[k] - shard.start[k];
      round.delta[k] += shard.delta[k];
    }
    if (++round.shards_finished < size()) return false;
    for (size_t k = 0; k < shard.delta.size(); k++) {
      round.start[k] = next.start[k] + round.delta[k];  // for the round after the next
      round.delta[k] = 0;
    }
    round.shards_finished = 0;
    rounds_finished_++;
    return true;
  }

  std::vector<Shard> shards_;
  std::vector<Round> rounds_;  // the two that may be in progress
  int64_t rounds_finished_ = 0, round_limit_ = 0, tiles_assigned_ = 0;
  std::mutex mutex_;
  std::condition_variable ready_;
};

}  // namespace topics
