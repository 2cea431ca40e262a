//! What a connection that fails tells the caller, and what it leaves behind in the process.

#![cfg(all(unix, feature = "redis", feature = "mysql", feature = "postgres"))]

use std::net::TcpListener;
use std::thread;

use rustls::crypto::CryptoProvider;
use uniflake::{ErrorReason, init_store};

#[test]
fn a_server_that_is_down_or_hangs_up_is_unreachable_and_no_provider_is_installed() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let rude = listener.local_addr().unwrap();
    let down = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    thread::spawn(move || listener.incoming().for_each(drop));
    for hosts in [format!("{down}"), format!("{rude}"), format!("{down},{rude}")] {
        for scheme in ["redis", "redis+sentinel", "mysql", "postgres"] {
            for sslmode in ["disable", "no-verify"] {
                let url = format!("{scheme}://app:password@{hosts}/0?sslmode={sslmode}");
                let error = init_store(&url, None).unwrap_err();
                assert_eq!(error.reason(), Some(ErrorReason::Unreachable), "{url}: {error}");
            }
        }
    }
    assert!(CryptoProvider::get_default().is_none());
}
