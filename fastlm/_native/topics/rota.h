// Hands tiles to threads, so that no two ever hold the same document or word.
//
// There are P shards of documents and 2P blocks of words. In round r, shard s meets block
// (2s + r) mod 2P, which another shard had in round r - 2. So a shard may begin round r once all
// have ended r - 2, and threads seldom wait. A sweep is 2P rounds.
//
// Only the topics' totals are common to all. A tile sees the changes of those ended rounds and of
// its own shard, and no others, so timing never alters a result.
#pragma once
#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <vector>

namespace topics {

struct Turn {
  int shard, block;
  int64_t sweep;
  bool held;
};

class Rota {
 public:
  Rota(int shards, int topics)
      : shards_(shards, Shard{0, false, Totals(topics)}),
        rounds_(2, Round{0, Totals(topics), Totals(topics)}) {}

  // Lets all go on to the end of so many sweeps. No thread may be at work.
  void allow(int64_t sweeps) { last_round_ = sweeps * 2 * size(); }

  // Takes back the tile that `turn` holds, with the totals that it has left. If another is wanted
  // and one is left, waits for it, and gives it with its totals.
  void trade(Turn& turn, int64_t* totals, bool wanted) {
    std::unique_lock<std::mutex> lock(mutex_);
    if (turn.held && (take_back(turn, totals) || !wanted)) changed_.notify_all();
    while (wanted && given_ < last_round_ * size() && !give(turn, totals)) changed_.wait(lock);
  }

 private:
  using Totals = std::vector<int64_t>;
  struct Shard {
    int64_t round;
    bool busy;
    Totals change;  // in its last round; while it is busy, the totals that it began with
  };
  struct Round {
    int ended;
    Totals start, change;
  };

  int size() const { return static_cast<int>(shards_.size()); }

  bool give(Turn& turn, int64_t* totals) {
    for (int i = 0; i < size(); i++) {  // a thread's last shard comes first: it is in its cache
      const int number = (turn.shard + i) % size(), blocks = 2 * size();
      Shard& shard = shards_[number];
      if (shard.busy || shard.round >= std::min(ended_ + 2, last_round_)) continue;
      const Totals& start = rounds_[shard.round % 2].start;
      for (size_t k = 0; k < start.size(); k++) totals[k] = shard.change[k] += start[k];
      turn = {number, int((2 * number + shard.round) % blocks), shard.round / blocks, true};
      given_++;
      return shard.busy = true;
    }
    return false;
  }

  // Says if that has ended a round.
  bool take_back(Turn& turn, const int64_t* totals) {
    Shard& shard = shards_[turn.shard];
    Round& round = rounds_[shard.round++ % 2];
    const Round& next = rounds_[shard.round % 2];
    turn.held = shard.busy = false;
    for (size_t k = 0; k < shard.change.size(); k++)
      round.change[k] += shard.change[k] = totals[k] - shard.change[k];
    if (++round.ended < size()) return false;
    for (size_t k = 0; k < shard.change.size(); k++) {
      round.start[k] = next.start[k] + round.change[k];  // for the round after the next
      round.change[k] = 0;
    }
    round.ended = 0;
    ended_++;
    return true;
  }

  std::vector<Shard> shards_;
  std::vector<Round> rounds_;  // the two that may be under way
  int64_t ended_ = 0, last_round_ = 0, given_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace topics
