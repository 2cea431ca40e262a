//! Link flags.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("linux") {
        // Stay loaded: the mappings, the fork handler and a store thread outlive a dlclose.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
        // One php-fpm worker may load several versions, and each must call its own functions.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic");
    }
}
