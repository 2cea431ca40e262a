//! A blocking connection of any kind, for the clients whose own TLS cannot be told what to check.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
#[cfg(unix)]
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustls::{ClientConnection, StreamOwned};

use super::dial::share;
use super::endpoint::Address;
use super::tls::{Tls, server_name};

pub(super) enum Socket {
    Tcp(TcpStream),
    #[cfg(unix)]
    Unix(UnixStream),
    Tls(Box<StreamOwned<ClientConnection, TcpStream>>),
}

trait Duplex: Read + Write {}

impl<T: Read + Write> Duplex for T {}

/// Connects to the first of the host's IP addresses that answers.
fn connect_tcp(server: &Address, timeout: Duration) -> io::Result<TcpStream> {
    let addresses: Vec<_> = (&*server.host, server.port).to_socket_addrs()?.collect();
    let mut result = Err(io::Error::other("the host has no address"));
    for (at, address) in addresses.iter().enumerate() {
        let limit = share(timeout, addresses.len() - at);
        result = result.or_else(|_| TcpStream::connect_timeout(address, limit));
    }
    let stream = result?;
    stream.set_nodelay(true).map(|()| stream)
}

impl Socket {
    /// `timeout` bounds the connecting, and then each read and write.
    pub fn open(server: &Address, timeout: Duration) -> io::Result<Self> {
        let socket = match server {
            #[cfg(unix)]
            _ if server.is_socket() => Self::Unix(UnixStream::connect(&server.host)?),
            _ => Self::Tcp(connect_tcp(server, timeout)?),
        };
        socket.set_timeout(timeout).map(|()| socket)
    }

    /// Completes a TLS handshake, except on a Unix socket.
    pub fn secure(self, tls: &Tls, server: &Address) -> io::Result<Self> {
        let Self::Tcp(mut stream) = self else { return Ok(self) };
        let name = server_name(&server.host).map_err(io::Error::other)?;
        let mut session = ClientConnection::new(tls.clone(), name).map_err(io::Error::other)?;
        while session.is_handshaking() {
            session.complete_io(&mut stream)?;
        }
        Ok(Self::Tls(StreamOwned::new(session, stream).into()))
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
