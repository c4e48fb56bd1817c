"""What this CPU and its operating system can run."""

cdef extern from *:
    """
    #if defined(__x86_64__) || defined(_M_X64)
    #ifdef _MSC_VER
    #include <intrin.h>
    static void ask_cpu(int* info, int leaf) { __cpuidex(info, leaf, 0); }
    static unsigned saved_state() { return (unsigned)_xgetbv(0); }
    #else  /* __builtin_cpu_supports needs a run-time library that not every toolchain links. */
    #include <cpuid.h>
    static void ask_cpu(int* info, int leaf) {
      __cpuid_count(leaf, 0, info[0], info[1], info[2], info[3]);
    }
    static unsigned saved_state() {
      unsigned low, high;
      __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
      return low;
    }
    #endif

    enum { IN_EBX = 1, IN_ECX = 2 };
    static bool cpu_has(int leaf, int reg, unsigned bits) {
      int info[4];
      ask_cpu(info, 0);
      if (info[0] < leaf) return false;
      ask_cpu(info, leaf);
      return (info[reg] & bits) == bits;
    }
    static bool os_saves(unsigned registers) {
      return cpu_has(1, IN_ECX, 1 << 27) && (saved_state() & registers) == registers;
    }
    /* All that MSVC may emit: FMA and AVX; BMI1, AVX2 and BMI2; then F, DQ, CD, BW and VL. */
    static int runs_avx2() {
      return os_saves(0x06) && cpu_has(1, IN_ECX, 1 << 12 | 1 << 28) &&
             cpu_has(7, IN_EBX, 1 << 3 | 1 << 5 | 1 << 8);
    }
    static int runs_avx512() {
      return os_saves(0xe6) && cpu_has(7, IN_EBX, 1 << 16 | 1 << 17 | 1 << 28 | 1 << 30 | 1u << 31);
    }
    #else
    static int runs_avx2() { return 0; }
    static int runs_avx512() { return 0; }
    #endif
    """
    bint runs_avx2()
    bint runs_avx512()


def instruction_sets():
    """Return the names of the instruction sets that can run here, narrowest first."""
    usable = {"baseline": True, "avx2": runs_avx2(), "avx512": runs_avx2() and runs_avx512()}
    return [name for name, runs in usable.items() if runs]
