//! Sends each command to the server that holds its key.
//!
//! Only a Cluster has more than one. A store has few keys, so the place of each is learned from the
//! server's redirections, with no map of the slots.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;
use std::time::Duration;

use redis::{Cmd, FromRedisValue, RedisError, RedisResult, cmd};

use super::link::Link;
use crate::store::endpoint::{Address, Endpoint};
use crate::store::tls::Tls;

const MAX_REDIRECTIONS: usize = 8;

/// Which server a command is for.
#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    Key(&'a str),
    /// The one that holds the leases, whose clock and history are the store's.
    Home,
    /// The one that took the last command.
    Last,
}

pub(super) struct Router {
    endpoint: Endpoint,
    tls: Option<Tls>,
    timeout: Duration,
    links: HashMap<Address, Link>,
    /// The keys that were found elsewhere than at `first`.
    moved: HashMap<String, Address>,
    first: Address,
    home: Address,
    last: Address,
}

impl Router {
    /// Connects at the first command.
    pub fn new(endpoint: &Endpoint, server: &Address, tls: Option<Tls>, timeout: Duration) -> Self {
        Self {
            endpoint: endpoint.clone(),
            tls,
            timeout,
            links: HashMap::new(),
            moved: HashMap::new(),
            first: server.clone(),
            home: server.clone(),
            last: server.clone(),
        }
    }

    pub fn set_timeout(&mut self, timeout: Duration) -> io::Result<()> {
        self.timeout = timeout;
        self.links.values().try_for_each(|link| link.set_timeout(timeout))
    }

    pub fn query<T: FromRedisValue>(&mut self, target: Target, command: &Cmd) -> RedisResult<T> {
        let key = match target {
            Target::Key(key) => key,
            Target::Home => return self.link(self.home.clone())?.query(command),
            Target::Last => return self.link(self.last.clone())?.query(command),
        };
        let mut server = self.moved.get(key).unwrap_or(&self.first).clone();
        let mut is_migrating = false;
        // A redirected command has not run, so it is safe to send again.
        for _ in 0..MAX_REDIRECTIONS {
            let link = self.link(server.clone())?;
            if is_migrating {
                link.query::<()>(&cmd("ASKING"))?;
            }
            let reply = link.query(command);
            let Some(next) = reply.as_ref().err().and_then(|cause| redirection(cause, &server))
            else {
                if key == super::LEASES {
                    self.home = server;
                }
                return reply;
            };
            is_migrating = reply.is_err_and(|cause| cause.code() == Some("ASK"));
            if !is_migrating {
                self.moved.insert(key.into(), next.clone());
            }
            server = next;
        }
        Err(io::Error::other("the Cluster's nodes disagree about which of them has the key").into())
    }

    fn link(&mut self, server: Address) -> RedisResult<&mut Link> {
        self.last = server.clone();
        match self.links.entry(server) {
            Entry::Occupied(entry) => Ok(entry.into_mut()),
            Entry::Vacant(entry) => {
                let Endpoint { user, password, database, .. } = &self.endpoint;
                let mut link = Link::open(entry.key(), self.tls.as_ref(), self.timeout)?;
                link.log_in(user, password.as_deref())?;
                if let Ok(database @ 1..) = database.parse::<u16>() {
                    link.query::<()>(cmd("SELECT").arg(database))?;
                }
                Ok(entry.insert(link))
            }
        }
    }
}

/// Reads `MOVED slot host:port` or the same with `ASK`. An empty host means that of `from`.
fn redirection(cause: &RedisError, from: &Address) -> Option<Address> {
    let (host, port) = cause.redirect_node()?.0.rsplit_once(':')?;
    let host = if host.is_empty() { &from.host } else { host.trim_matches(['[', ']']) };
    Some(Address { host: host.into(), port: port.parse().ok()? }).filter(|next| !next.is_socket())
}
