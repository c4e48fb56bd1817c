// Operations that compute nothing, and note which rows a kernel touches. See bench/traffic.py.
#pragma once
#include <vector>

#include "row_ops.h"

namespace simd {

struct Trace final : RowOps {
  std::vector<uint64_t> events;  // a row's address, plus 1 if it is written; or 0 before a step

  void note(Rows rows, int count, bool written) {
    for (int i = 0; i < count; i++)
      events.push_back(reinterpret_cast<uintptr_t>(rows[i]) + written);
  }
  void begin_step() override { events.push_back(0); }
  void dots(Rows inputs, int m, Rows outputs, int n, float*, int) override {
    note(inputs, m, false), note(outputs, n, false);
  }
  void set_mixes(Rows, int, Rows sources, int n, Mix) override { note(sources, n, false); }
  void add_mixes(Rows targets, int m, Rows, int, Mix) override { note(targets, m, true); }
  void add_rows(Rows targets, Rows, int m) override { note(targets, m, true); }
  void exchange(Rows, Rows, int m, Rows outputs, int n, Mix, Coming) override {
    note(outputs, m ? n : 0, true);
  }
  void exchange_most(Rows, Rows, Rows outputs, int n, Mix, Coming) override {
    note(outputs, n, true);
  }
  void descend(Rows, Rows targets, int m, Rows outputs, int n, Mix) override {
    note(outputs, n, true), note(targets, m, true);
  }
  float learn(Rows inputs, Rows targets, int m, const Lesson& lesson) override {
    note(inputs, m, false), note(lesson.outputs, lesson.n, true), note(targets, m, true);
    return 0;
  }
  float learn_means(const Contexts& contexts, const Lesson& lesson) override {
    note(contexts.sources, contexts.count, false), note(lesson.outputs, lesson.n, trains);
    note(contexts.targets, contexts.count, true);
    return 0;
  }
  void merge(float* shared, float*, float*, float) override { note(&shared, 1, true); }
  void prefetch(const float*) override {}
};

}  // namespace simd
