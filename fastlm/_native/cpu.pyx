"""What this CPU and its operating system can run."""

cdef extern from *:
    """
    #if defined(_M_X64)
    #include <intrin.h>
    static int os_saves(unsigned registers) {
      int info[4];
      __cpuid(info, 1);
      return (info[2] >> 27 & 1) && (_xgetbv(0) & registers) == registers;
    }
    static int cpu_bit(int leaf, int reg, int bit) {
      int info[4];
      __cpuid(info, 0);
      if (info[0] < leaf) return 0;
      __cpuidex(info, leaf, 0);
      return info[reg] >> bit & 1;
    }
    static int runs_avx2() { return os_saves(0x06) && cpu_bit(7, 1, 5) && cpu_bit(1, 2, 12); }
    static int runs_avx512() {
      /* /arch:AVX512 may emit F, DQ, CD, BW and VL. */
      return os_saves(0xe6) && cpu_bit(7, 1, 16) && cpu_bit(7, 1, 17) && cpu_bit(7, 1, 28) &&
             cpu_bit(7, 1, 30) && cpu_bit(7, 1, 31);
    }
    #elif defined(__x86_64__)
    /* These built-ins also ask the operating system, through XGETBV. */
    static int runs_avx2() {
      return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    }
    static int runs_avx512() {
      return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq");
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
