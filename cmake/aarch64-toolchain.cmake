# Cross-compiles for AArch64 with Debian's toolchain, and runs the tests under qemu-user.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)

# Where scripts/unpack-arm64-cmocka.sh puts cmocka.
get_filename_component(cmocka_root ${CMAKE_CURRENT_LIST_DIR}/../build/cmocka-arm64 ABSOLUTE)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${cmocka_root})
set(ENV{PKG_CONFIG_LIBDIR} ${cmocka_root}/usr/lib/aarch64-linux-gnu/pkgconfig)
set(PKG_CONFIG_EXECUTABLE pkg-config CACHE FILEPATH "")
