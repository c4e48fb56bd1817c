"""Builds the extensions. The training kernels are built once for each instruction set."""

import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

NATIVE = Path("fastlm/_native")
MSVC = sys.platform == "win32"
MACOS = sys.platform == "darwin"
X86 = sysconfig.get_platform().endswith(("x86_64", "amd64", "universal2"))

# No -march=native: one build must run on every CPU. No -ffast-math: it deletes NaN checks.
GCC_FLAGS = ["-O3", "-g0", "-std=c++17", "-fvisibility=hidden", "-fno-wrapv"]
# Since Visual Studio 17.10, std::mutex crashes without this macro if an older msvcp140.dll is
# loaded, as another package may have done: https://github.com/microsoft/STL/wiki/Changelog
MSVC_FLAGS = ["/O2", "/std:c++17", "/Zc:lambda", "/utf-8", "/D_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR"]
FLAGS = MSVC_FLAGS if MSVC else GCC_FLAGS
SANITIZE = bool(os.environ.get("FASTLM_SANITIZE"))  # see .ci/sanitize
SANITIZER_FLAGS = ["-fsanitize=address", "-D_GLIBCXX_ASSERTIONS", "-O1", "-g1"] if SANITIZE else []
AVX512_FLAGS = ["-mavx512f", "-mavx512dq", "-mavx512vl", "-mavx512bw", "-mfma"]
X86_FLAGS = {
    "kernels_avx2": ["/arch:AVX2"] if MSVC else ["-mavx2", "-mfma"],
    "kernels_avx512": ["/arch:AVX512"] if MSVC else AVX512_FLAGS,
}

if MACOS:
    # One compiler call may build for ARM too, which refuses these flags.
    for flags in X86_FLAGS.values():
        flags[:] = [word for flag in flags for word in ("-Xarch_x86_64", flag)]
    # std::to_chars for floats came with macOS 13.3, and Python may be built for an older one.
    TARGET = "MACOSX_DEPLOYMENT_TARGET"
    asked = str(os.environ.get(TARGET) or sysconfig.get_config_var(TARGET) or 0)
    if [int(part) for part in asked.split(".")] < [13, 3]:
        os.environ[TARGET] = "13.3"


def extension(source: Path) -> Extension:
    return Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        language="c++",
        include_dirs=[NATIVE.as_posix()],
        depends=[header.as_posix() for header in sorted(NATIVE.rglob("*.h"))],
        extra_compile_args=FLAGS + X86_FLAGS.get(source.stem, []) + SANITIZER_FLAGS,
        extra_link_args=SANITIZER_FLAGS,
    )


# The kernels take longest, so they go first.
sources = sorted(NATIVE.rglob("*.pyx"), key=lambda source: ("kernels" not in source.stem, source))
# Cython writes this one. Without it, each module would compile its own copy of memoryviews.
shared = Extension("fastlm._native.memoryviews", [], extra_compile_args=[] if MSVC else ["-g0"])


def compiled_modules() -> list[Extension]:
    return cythonize(
        [shared, *(extension(s) for s in sources if X86 or s.stem not in X86_FLAGS)],
        shared_utility_qualified_name=shared.name,
        nthreads=os.cpu_count() or 0,
        quiet=True,
        build_dir="build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": SANITIZE,
            "wraparound": False,
            "initializedcheck": False,
            "cdivision": True,
            "show_performance_hints": not SANITIZE,
        },
    )


if __name__ == "__main__":  # Cython's worker processes may import this file
    SKIP_BUILD = os.environ.get("FASTLM_SKIP_BUILD")  # see .ci/run
    setup(
        ext_modules=[] if SKIP_BUILD else compiled_modules(),
        options={"build_ext": {"parallel": os.cpu_count()}},
    )
