# shellcheck shell=sh disable=SC2154
# The steps of scripts/platforms that build for other systems. It reads this file, and gives it `fetch`, `tools` and `bin`.

# A machine's own settings file stays out of the tests.
export UNIFLAKE_CONFIG=

# conda-forge has the standard libraries of these targets. Those for MinGW and musl are built from rust-src.
fetch_rust() {
    rust=1.94.0
    fetch rust "rust=$rust" "rust-src=$rust" "rust-std-aarch64-apple-darwin=$rust" \
        "rust-std-x86_64-pc-windows-msvc=$rust" "rust-std-aarch64-unknown-linux-gnu=$rust"
    export PATH="$tools/rust/bin:$PATH" CARGO_TARGET_DIR="$tools/target" CARGO_PROFILE_DEV_DEBUG=false PYO3_NO_PYTHON=1
}

fetch_zig() {
    [ -x "$tools/zig/bin/cargo-zigbuild" ] || {
        python3 -m venv "$tools/zig"
        "$tools/zig/bin/pip" install --quiet --disable-pip-version-check 'ziglang==0.14.*' cargo-zigbuild
    }
    export PATH="$tools/zig/bin:$PATH"
}

try_compile() {
    fetch_rust
    # ring's build script needs the target's C compiler, and a type check does not need what it builds.
    ring=ring_core_$(cargo pkgid ring | sed 's/.*@//; s/\./_/g')_
    for target in aarch64-apple-darwin x86_64-pc-windows-msvc; do
        cargo clippy --locked --workspace --target $target --config "target.$target.$ring.rustc-link-lib=[]" -- -D warnings
    done
}

try_aarch64() {
    scripts/setup gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
    fetch_rust
    target=aarch64-unknown-linux-gnu
    cargo test --release --locked --package uniflake --no-default-features --target $target \
        --config "target.$target.linker='aarch64-linux-gnu-gcc'" \
        --config "target.$target.runner='qemu-aarch64 -L /usr/aarch64-linux-gnu'"
}

prepare_mingw() {
    scripts/setup gcc-mingw-w64-x86-64-win32
    fetch_rust
    target=x86_64-pc-windows-gnu
    export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std,panic_unwind LIBNODE_PATH="$tools/libnode"

    # Every program starts with these two objects, which Cargo does not build with the standard library.
    rustlib=$tools/rust/lib/rustlib
    mkdir -p "$rustlib/$target/lib" "$LIBNODE_PATH"
    for object in rsbegin rsend; do
        [ -f "$rustlib/$target/lib/$object.o" ] || rustc --target $target --emit obj \
            -o "$rustlib/$target/lib/$object.o" "$rustlib/src/rust/library/rtstartup/$object.rs"
    done
    # napi-rs asks for this library under MinGW, although the addon finds Node's functions as it loads.
    [ -f "$LIBNODE_PATH/libnode.dll" ] || x86_64-w64-mingw32-ar rc "$LIBNODE_PATH/libnode.dll"
}

prepare_wine() {
    scripts/setup wine wine64
    fetch windows-languages --platform win-64 python=3.12 nodejs=20
    export WINEPREFIX="$tools/wine" WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
    mkdir -p "$WINEPREFIX"
    # Wine's services would otherwise start with each program, and hold its output open. They end when idle.
    wineserver -p60 || true
    wine winecfg -v win10 >/dev/null 2>&1
    x86_64-w64-mingw32-gcc -shared tests/platforms/process_prng.c -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
}

# Usage: check_processes LANGUAGES
check_processes() {
    UNIFLAKE_TEST_BUILT=$CARGO_TARGET_DIR/$target/debug UNIFLAKE_TEST_LANGUAGES=$1 \
        "$bin/pytest" --quiet -rP --confcutdir=tests/platforms tests/platforms/check_*.py
}

# Usage: rust_tests CARGO [OPTION...]
# The model checks and the simulation are slow unoptimised, and call nothing that differs between systems.
rust_tests() {
    cargo=$1
    shift
    UNIFLAKE_SIM_SEEDS=0..100 "$cargo" test --locked --workspace --tests --target "$target" -- --skip proof::model "$@"
}

try_windows() {
    prepare_mingw
    cargo build --locked --workspace --lib --bins --tests --target $target
    prepare_wine
    export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine
    # These two draw with no lead, and so open files every millisecond, which is too slow under Wine.
    rust_tests cargo --skip every_preset_is_unique --skip a_steady_caller
    export UNIFLAKE_TEST_RUNNER=wine CC=x86_64-w64-mingw32-gcc
    export UNIFLAKE_TEST_PYTHON="$tools/windows-languages/python.exe" UNIFLAKE_TEST_NODE="$tools/windows-languages/node.exe"
    check_processes 'c python node'
}

# The programs are linked to musl dynamically, as on Alpine, and Debian's package has its loader.
try_musl() {
    scripts/setup musl-tools
    fetch_rust
    fetch_zig
    target=x86_64-unknown-linux-musl
    export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std,panic_unwind
    export CARGO_TARGET_X86_64_UNKNOWN_LINUX_MUSL_RUSTFLAGS='-C target-feature=-crt-static'
    cargo-zigbuild build --locked --workspace --lib --bins --tests --target $target
    rust_tests cargo-zigbuild
    export CC=musl-gcc
    check_processes c
}

# The store clients need Apple's frameworks, which come only with its SDK. zig has the system library.
try_macos() {
    fetch_rust
    fetch_zig
    cargo-zigbuild build --locked --package uniflake --no-default-features --tests --target aarch64-apple-darwin
}

try_oldest_rust() {
    declared=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    fetch "rust-$declared" "rust=$declared"
    export PATH="$tools/rust-$declared/bin:$PATH" CARGO_TARGET_DIR="$tools/target-$declared" CARGO_PROFILE_DEV_DEBUG=false
    cargo --version
    cargo check --locked --workspace
}
