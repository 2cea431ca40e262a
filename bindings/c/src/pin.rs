//! PHP unloads the library when a request ends, while its mappings and a store's thread live on.

/// Makes every later `FreeLibrary` of this library do nothing.
#[cfg(windows)]
pub(crate) fn stay_loaded() {
    use std::ffi::c_void;

    const PIN: u32 = 1;
    const FROM_ADDRESS: u32 = 4;
    static PINNED: std::sync::Once = std::sync::Once::new();

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, address: *const u16, module: *mut *mut c_void) -> i32;
    }

    // SAFETY: the address is inside a loaded module, so the call cannot fail either.
    PINNED.call_once(|| unsafe {
        let inside = (&raw const PINNED).cast();
        GetModuleHandleExW(PIN | FROM_ADDRESS, inside, &mut std::ptr::null_mut());
    });
}

/// On Linux, `build.rs` links with `-z nodelete`. macOS never unloads a library that has
/// thread-local variables, as this one has.
#[cfg(not(windows))]
pub(crate) fn stay_loaded() {}
