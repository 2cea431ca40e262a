//! Waiting on several sockets at once.

use std::io;
use std::os::fd::AsRawFd;

/// Waits until one of `sockets` can be read, and says which is the first.
pub(crate) fn first_readable<const N: usize>(sockets: [&dyn AsRawFd; N]) -> io::Result<usize> {
    let mut polled =
        sockets.map(|it| libc::pollfd { fd: it.as_raw_fd(), events: libc::POLLIN, revents: 0 });
    loop {
        // SAFETY: `polled` has N entries.
        if unsafe { libc::poll(polled.as_mut_ptr(), N as libc::nfds_t, -1) } < 0 {
            let cause = io::Error::last_os_error();
            if cause.kind() != io::ErrorKind::Interrupted {
                return Err(cause);
            }
        } else if let Some(at) = polled.iter().position(|entry| entry.revents != 0) {
            return Ok(at);
        }
    }
}
