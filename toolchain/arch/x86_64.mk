x86_64_TRIPLET := x86_64-linux-gnu
x86_64_COMPILERS := x86_64-linux-gnu-gcc gcc
x86_64_MACRO := __x86_64__
x86_64_DEBIAN_ARCH := amd64
x86_64_LIBUNWIND := x86_64
x86_64_AGENT_FLAGS := -malign-data=abi
x86_64_HEAP_FLAGS := $(x86_64_AGENT_FLAGS)
x86_64_BUILD_PACKAGES := gcc-x86-64-linux-gnu libc6-dev-amd64-cross
x86_64_TEST_PACKAGES := g++-x86-64-linux-gnu
