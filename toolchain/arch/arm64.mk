arm64_TRIPLET := aarch64-linux-gnu
arm64_COMPILERS := aarch64-linux-gnu-gcc aarch64-none-linux-gnu-gcc aarch64-suse-linux-gcc gcc
arm64_MACRO := __aarch64__
arm64_DEBIAN_ARCH := arm64
arm64_LIBUNWIND := aarch64
# Kernels may use pages of 4, 16 or 64 KiB.
arm64_AGENT_FLAGS := -mno-outline-atomics -Wl,-z,max-page-size=65536
# An address then takes one instruction, not two. Code and static data together must stay under 1 MiB.
arm64_AGENT_FLAGS += -mcmodel=tiny
# The tiny model has no instruction that needs the page-sized fix for the Cortex-A53.
arm64_HEAP_FLAGS := $(arm64_AGENT_FLAGS) -mno-fix-cortex-a53-843419
arm64_BUILD_PACKAGES := gcc-aarch64-linux-gnu libc6-dev-arm64-cross
arm64_TEST_PACKAGES := g++-aarch64-linux-gnu
