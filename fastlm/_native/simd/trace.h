// Operations that compute nothing, and record which rows a kernel touches. bench/traffic.py replays
// such traces to count the cache lines that would move between cores.
#pragma once
#include <vector>

#include "row_ops.h"

namespace simd {

struct Trace final : RowOps {
  std::vector<uint64_t> events;  // a row's address, plus 1 if it is written; or 0 before a step

  void read(Rows rows, int count, bool also_written = false) {
    for (int i = 0; i < count; i++)
      events.push_back(reinterpret_cast<uintptr_t>(rows[i]) + also_written);
  }
  void write(Rows rows, int count) { read(rows, count, true); }

  void begin_step() override { events.push_back(0); }
  void dots(Rows inputs, int m, Rows outputs, int n, float*, int) override {
    read(inputs, m), read(outputs, n);
  }
  void set_weighted_sums(Rows, int, Rows rows, int n, Coefficients) override { read(rows, n); }
  void add_weighted_sums(Rows rows, int m, Rows, int, Coefficients) override { write(rows, m); }
  void add_rows(Rows targets, Rows, int m) override { write(targets, m); }
  void backward_pass(Rows, Rows, int m, Rows outputs, int n, Coefficients, PrefetchList) override {
    write(outputs, m ? n : 0);
  }
  void backward_widest(Rows, Rows, Rows outputs, int n, Coefficients, PrefetchList) override {
    write(outputs, n);
  }
  void backward_and_update(Rows, Rows updated, int m, Rows outputs, int n, Coefficients) override {
    write(outputs, n), write(updated, m);
  }
  float skipgram_step(Rows inputs, Rows updated, int m, const StepArgs& args) override {
    read(inputs, m), write(args.outputs, args.n), write(updated, m);
    return 0;
  }
  float cbow_step(const CbowContexts& contexts, const StepArgs& args) override {
    read(contexts.inputs, contexts.count), write(args.outputs, args.n);
    write(contexts.updated, contexts.count);
    return 0;
  }
  void merge(float* shared, float* local, float* snapshot, float) override {
    for (float* row : {shared, local, snapshot}) write(&row, 1);
  }
  void prefetch(const float*) override {}
};

}  // namespace simd
