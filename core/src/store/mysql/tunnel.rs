//! TLS for MySQL, with the same checks as for the other databases.
//!
//! The `mysql` crate's own TLS always trusts a built-in list of authorities, cannot trust one
//! certificate by itself, and installs a provider for the whole process. It takes no stream from
//! outside either. So it speaks to a private Unix socket, and a thread carries its packets over TLS.
//! The thread runs only while the connection is in use, so that a fork has none to lose.

use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tempfile::TempDir;

use crate::os::first_readable;
use crate::store::dial;
use crate::store::endpoint::Address;
use crate::store::tls::{Tls, TlsStream};

const HEADER_BYTES: usize = 4;
/// The request for TLS is the start of the client's first packet.
const TLS_REQUEST_BYTES: usize = 32;
/// The capability CLIENT_SSL, as a bit of the second byte of the flags.
const CLIENT_SSL: u8 = 0x08;
const OK: u8 = 0x00;
const ERROR: u8 = 0xff;

struct Packet {
    sequence: u8,
    body: Vec<u8>,
}

impl Packet {
    fn read(from: &mut impl Read) -> io::Result<Self> {
        let mut header = [0; HEADER_BYTES];
        from.read_exact(&mut header)?;
        let mut body = vec![0; u32::from_le_bytes([header[0], header[1], header[2], 0]) as usize];
        from.read_exact(&mut body)?;
        Ok(Self { sequence: header[3], body })
    }

    fn write(&self, to: &mut impl Write) -> io::Result<()> {
        let length = (self.body.len() as u32).to_le_bytes();
        to.write_all(&[&length[..3], &[self.sequence], &self.body].concat())?;
        to.flush()
    }

    /// Whether a server's greeting offers TLS.
    fn offers_tls(&self) -> bool {
        // After the version come a connection's number, 8 random bytes, a filler and the flags.
        let version_end = self.body.iter().position(|&byte| byte == 0);
        let flags = version_end.and_then(|end| self.body.get(end + 1 + 4 + 8 + 1 + 1));
        flags.is_some_and(|flags| flags & CLIENT_SSL != 0)
    }
}

/// The socket that the client is to connect to, in a directory that only this user can enter.
pub(super) struct Entrance {
    listener: UnixListener,
    pub path: PathBuf,
    _directory: TempDir,
}

impl Entrance {
    /// `None` if there is nowhere to put it. A container with a read-only root still has /dev/shm.
    pub fn new() -> Option<Self> {
        [std::env::temp_dir(), "/dev/shm".into()].into_iter().find_map(|parent| {
            let mut builder = tempfile::Builder::new();
            builder.prefix("uniflake-").permissions(PermissionsExt::from_mode(0o700));
            let directory = builder.tempdir_in(parent).ok()?;
            let path = directory.path().join("tls");
            Some(Self { listener: UnixListener::bind(&path).ok()?, path, _directory: directory })
        })
    }
}

/// Both ends of a tunnel.
struct Relay {
    client: UnixStream,
    server: TlsStream,
    /// The server counts the request for TLS, so until the login ends its numbers are one higher.
    is_logging_in: bool,
}

impl Relay {
    fn open(
        mut client: UnixStream,
        server: &Address,
        tls: &Tls,
        is_required: bool,
        timeout: Duration,
    ) -> io::Result<Self> {
        client.set_read_timeout(Some(timeout))?;
        client.set_write_timeout(Some(timeout))?;
        let mut socket = dial::tcp(server, timeout)?;
        let greeting = Packet::read(&mut socket)?;
        greeting.write(&mut client)?;
        let mut login = Packet::read(&mut client)?;
        if !greeting.offers_tls() || login.body.len() < TLS_REQUEST_BYTES {
            // MySQL blocks a host that keeps leaving before it logs in. This holds no password.
            if !is_required {
                login.write(&mut socket)?;
                Packet::read(&mut socket)?;
            }
            return Err(io::Error::new(io::ErrorKind::Unsupported, "the server has no TLS"));
        }
        login.body[1] |= CLIENT_SSL;
        Packet { sequence: 1, body: login.body[..TLS_REQUEST_BYTES].into() }.write(&mut socket)?;
        let mut server = tls.secure(&server.host, socket)?;
        Packet { sequence: 2, ..login }.write(&mut server)?;
        Ok(Self { client, server, is_logging_in: true })
    }

    /// Carries packets until `stop` is shut down and the client has nothing more to send.
    fn run(mut self, stop: &UnixStream) -> io::Result<Self> {
        loop {
            let shift = u8::from(self.is_logging_in);
            let state = self.server.conn.process_new_packets().map_err(io::Error::other)?;
            if state.plaintext_bytes_to_read() > 0 {
                let Packet { sequence, body } = Packet::read(&mut self.server)?;
                self.is_logging_in &= !matches!(body.first(), Some(&OK | &ERROR));
                Packet { sequence: sequence.wrapping_sub(shift), body }.write(&mut self.client)?;
                continue;
            }
            match first_readable([&self.client, &self.server.sock, stop])? {
                0 => {
                    let Packet { sequence, body } = Packet::read(&mut self.client)?;
                    Packet { sequence: sequence.wrapping_add(shift), body }
                        .write(&mut self.server)?;
                }
                1 if self.server.conn.read_tls(&mut self.server.sock)? > 0 => {}
                1 => return Err(io::ErrorKind::UnexpectedEof.into()),
                _ => return Ok(self),
            }
        }
    }
}

/// Once it has failed, the client finds its socket closed.
#[derive(Default)]
pub(super) struct Tunnel {
    /// Shutting down the socket stops the thread.
    running: Option<(UnixStream, JoinHandle<io::Result<Relay>>)>,
    paused: Option<Relay>,
}

impl Tunnel {
    /// Carries the first connection that is made to `entrance`.
    pub fn open(
        entrance: Entrance,
        server: Address,
        tls: Tls,
        is_required: bool,
        timeout: Duration,
    ) -> io::Result<Self> {
        let mut tunnel = Self::default();
        tunnel.spawn(move |stop| {
            if first_readable([&entrance.listener, stop])? != 0 {
                return Err(io::ErrorKind::NotConnected.into());
            }
            let (client, _) = entrance.listener.accept()?;
            drop(entrance);
            Relay::open(client, &server, &tls, is_required, timeout)?.run(stop)
        })?;
        Ok(tunnel)
    }

    fn spawn(
        &mut self,
        work: impl FnOnce(&UnixStream) -> io::Result<Relay> + Send + 'static,
    ) -> io::Result<()> {
        let (ours, theirs) = UnixStream::pair()?;
        let thread = thread::Builder::new().name("uniflake-tls".into());
        self.running = Some((ours, thread.spawn(move || work(&theirs))?));
        Ok(())
    }

    /// Ends the thread, and returns the error that had ended it, if one had.
    pub fn pause(&mut self) -> io::Result<()> {
        if let Some((stop, thread)) = self.running.take() {
            // Unlike closing it, this works when a forked child has a copy of the socket.
            let _ = stop.shutdown(std::net::Shutdown::Both);
            self.paused = Some(thread.join().map_err(|_| io::Error::other("a panic"))??);
        }
        Ok(())
    }

    pub fn resume(&mut self) {
        if let Some(relay) = self.paused.take() {
            let _ = self.spawn(move |stop| relay.run(stop));
        }
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        // This passes on the client's goodbye, without which the server logs a warning.
        self.resume();
        let _ = self.pause();
    }
}
