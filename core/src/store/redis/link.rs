//! A connection to one Redis server. The `redis` crate encodes and decodes, and the socket is ours,
//! because the crate's own TLS cannot be told what to check.

use std::io::{self, Write};
use std::time::Duration;

use redis::{Cmd, FromRedisValue, Parser, RedisResult, Value, cmd};

use crate::store::endpoint::Address;
use crate::store::socket::Socket;
use crate::store::tls::Tls;

pub(super) struct Link {
    /// `None` once a reply has gone missing, since it could be taken for the next command's.
    stream: Option<Socket>,
    parser: Parser,
}

impl Link {
    pub fn open(server: &Address, tls: Option<&Tls>, timeout: Duration) -> io::Result<Self> {
        let mut stream = Socket::open(server, timeout)?;
        if let Some(tls) = tls {
            stream = stream.secure(tls, server)?;
        }
        Ok(Self { stream: Some(stream), parser: Parser::new() })
    }

    pub fn set_timeout(&self, timeout: Duration) -> io::Result<()> {
        self.stream.as_ref().map_or(Ok(()), |stream| stream.set_timeout(timeout))
    }

    /// Does nothing if there is no password.
    pub fn log_in(&mut self, user: &str, password: Option<&str>) -> RedisResult<()> {
        let Some(password) = password else { return Ok(()) };
        let user = Some(user).filter(|user| !user.is_empty());
        self.query(cmd("AUTH").arg(user).arg(password))
    }

    pub fn query<T: FromRedisValue>(&mut self, command: &Cmd) -> RedisResult<T> {
        let mut stream = self.stream.take().ok_or(io::Error::from(io::ErrorKind::NotConnected))?;
        stream.write_all(&command.get_packed_command())?;
        stream.flush()?;
        let reply: Value = self.parser.parse_value(&mut stream)?;
        self.stream = Some(stream);
        Ok(T::from_redis_value(reply.extract_error()?)?)
    }
}
