//! A blocking connection of any kind, for the clients whose own TLS cannot be told what to check.

use std::io::{self, Read, Write};
use std::net::TcpStream;
#[cfg(unix)]
use std::os::unix::net::UnixStream;
use std::time::Duration;

use super::dial;
use super::endpoint::Address;
use super::tls::{Tls, TlsStream};

pub(super) enum Socket {
    Tcp(TcpStream),
    #[cfg(unix)]
    Unix(UnixStream),
    Tls(Box<TlsStream>),
}

trait Duplex: Read + Write {}

impl<T: Read + Write> Duplex for T {}

impl Socket {
    pub fn open(server: &Address, timeout: Duration) -> io::Result<Self> {
        #[cfg(unix)]
        if server.is_socket() {
            let socket = Self::Unix(UnixStream::connect(&server.host)?);
            return socket.set_timeout(timeout).map(|()| socket);
        }
        dial::tcp(server, timeout).map(Self::Tcp)
    }

    /// Starts TLS, except on a Unix socket.
    pub fn secure(self, tls: &Tls, server: &Address) -> io::Result<Self> {
        let Self::Tcp(stream) = self else { return Ok(self) };
        Ok(Self::Tls(tls.secure(&server.host, stream)?.into()))
    }

    /// Bounds each read and write.
    pub fn set_timeout(&self, timeout: Duration) -> io::Result<()> {
        let timeout = Some(timeout);
        let of_tcp =
            |it: &TcpStream| it.set_read_timeout(timeout).and(it.set_write_timeout(timeout));
        match self {
            Self::Tcp(stream) => of_tcp(stream),
            #[cfg(unix)]
            Self::Unix(it) => it.set_read_timeout(timeout).and(it.set_write_timeout(timeout)),
            Self::Tls(stream) => of_tcp(&stream.sock),
        }
    }

    fn stream(&mut self) -> &mut dyn Duplex {
        match self {
            Self::Tcp(stream) => stream,
            #[cfg(unix)]
            Self::Unix(stream) => stream,
            Self::Tls(stream) => stream,
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream().read(buffer)
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream().flush()
    }
}
