arm32_TRIPLET := arm-linux-gnueabihf
arm32_COMPILERS := arm-linux-gnueabihf-gcc arm-none-linux-gnueabihf-gcc arm-linux-gnueabi-gcc arm-linux-gnu-gcc gcc
arm32_MACRO := __ARM_EABI__
arm32_DEBIAN_ARCH := armhf
arm32_LIBUNWIND := arm
arm32_AGENT_FLAGS := -mthumb
arm32_BUILD_PACKAGES := gcc-arm-linux-gnueabihf libc6-dev-armhf-cross
arm32_TEST_PACKAGES := g++-arm-linux-gnueabihf qemu-system-arm
