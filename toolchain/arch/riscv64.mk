riscv64_TRIPLET := riscv64-linux-gnu
riscv64_COMPILERS := riscv64-linux-gnu-gcc riscv64-unknown-linux-gnu-gcc riscv64-suse-linux-gcc gcc
riscv64_MACRO := __riscv
riscv64_DEBIAN_ARCH := riscv64
riscv64_LIBUNWIND := riscv
# Its headers ask the compiler for the target's word sizes.
riscv64_LIBUNWIND_FLAGS := -D__riscv_xlen=64 -D__riscv_flen=64
# Some distributions' compilers take for granted extensions that most boards lack.
riscv64_AGENT_FLAGS := -march=rv64gc -mabi=lp64d
riscv64_HEAP_FLAGS := $(riscv64_AGENT_FLAGS)
riscv64_BUILD_PACKAGES := gcc-riscv64-linux-gnu libc6-dev-riscv64-cross
riscv64_TEST_PACKAGES := g++-riscv64-linux-gnu lld-19
