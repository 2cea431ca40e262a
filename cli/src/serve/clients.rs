//! The open connections, and the rules for closing those that keep the service waiting.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::runtime::Handle;
use tokio::task::{AbortHandle, Id, JoinSet};

use super::activity::{Activity, Mark, Phase};
use super::connection;
use super::routes::Service;

/// How long a request's headers may take, from their first byte.
const HEADER_LIMIT: Duration = Duration::from_secs(5);
/// A client that does not read keeps a whole reply in memory, so only this many are waited for.
const MAX_STALLED: usize = 256;
/// A client that has been quiet for less than this is probably about to send a request.
const GRACE: Duration = Duration::from_millis(500);
/// How far past the limit connections may go, rather than close one within its `GRACE`. While every
/// other connection is being answered, this keeps newcomers from pushing out a health check.
const SPARE: usize = 64;
/// How many closed connections may be waiting for their threads to release their descriptors.
const MAX_CLOSING: usize = 64;

#[derive(Clone, Copy)]
pub struct Limits {
    pub connections: usize,
    pub header_bytes: usize,
    pub idle: Duration,
}

pub struct Clients {
    service: &'static Service,
    limits: Limits,
    tasks: JoinSet<()>,
    open: HashMap<Id, (Arc<Activity>, AbortHandle)>,
    /// The connections that were waiting for their clients when they were last sorted, longest
    /// last. Without it, each connection of a flood would cost a search of all the others. One that
    /// has been active since has waited less than those that remain, so it can be passed over.
    waiting: Vec<(Mark, Id)>,
}

impl Clients {
    pub fn new(service: &'static Service, limits: Limits) -> Self {
        Self { service, limits, tasks: JoinSet::new(), open: HashMap::new(), waiting: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    pub fn can_admit(&self) -> bool {
        self.tasks.len() < self.limits.connections + SPARE + MAX_CLOSING
    }

    /// Serves the connection on `worker`'s thread.
    pub fn admit(&mut self, stream: TcpStream, worker: &Handle) {
        let Ok(stream) = stream.set_nodelay(true).and_then(|()| stream.into_std()) else { return };
        let (service, header_bytes) = (self.service, self.limits.header_bytes);
        let activity = Arc::new(Activity::new());
        let shared = Arc::clone(&activity);
        let serve = async move {
            if let Ok(stream) = TcpStream::from_std(stream) {
                connection::serve(stream, &shared, service, header_bytes).await;
            }
        };
        service.metrics.connections.inc();
        let task = self.tasks.spawn_on(serve, worker);
        self.open.insert(task.id(), (activity, task));
        self.make_room();
    }

    /// Waits for a connection to end, and forgets it. `None` if there is no connection.
    pub async fn reap(&mut self) -> Option<()> {
        let ended = self.tasks.join_next_with_id().await?;
        self.open.remove(&ended.map_or_else(|aborted| aborted.id(), |(id, ())| id));
        self.service.metrics.connections.dec();
        Some(())
    }

    /// Closes the connections whose time is up.
    pub fn sweep(&mut self) {
        let is_stopping = self.service.is_stopping.load(Relaxed);
        let idle = self.limits.idle;
        let limit = |phase| match phase {
            Phase::Answering => Duration::MAX,
            Phase::Stalled => idle,
            _ if is_stopping => GRACE,
            Phase::Headers => idle.min(HEADER_LIMIT),
            Phase::Idle | Phase::AfterBody => idle,
        };
        let late = self.marks().filter(|(mark, _)| mark.age() >= limit(mark.phase()));
        for (_, id) in late.collect::<Vec<_>>() {
            self.close(id);
        }
        self.limit_stalled();
        self.make_room();
    }

    /// Closes the connections that have gone longest without reading, past `MAX_STALLED`.
    fn limit_stalled(&mut self) {
        let mut stalled: Vec<_> =
            self.marks().filter(|(mark, _)| mark.phase() == Phase::Stalled).collect();
        stalled.sort_unstable_by_key(|&(mark, _)| Reverse(mark));
        stalled.into_iter().skip(MAX_STALLED).for_each(|(_, id)| self.close(id));
    }

    /// Closes the connections that have been idle longest, until the rest are within the limit.
    fn make_room(&mut self) {
        while self.open.len() > self.limits.connections
            && let Some((mark, id)) = self.longest_idle()
            && (mark.age() >= GRACE || self.open.len() > self.limits.connections + SPARE)
        {
            self.close(id);
            self.service.metrics.refused_connections.inc();
        }
    }

    fn longest_idle(&mut self) -> Option<(Mark, Id)> {
        while let Some(&(mark, id)) = self.waiting.last() {
            if self.open.get(&id).is_some_and(|(activity, _)| activity.mark() == mark) {
                return Some((mark, id));
            }
            self.waiting.pop();
        }
        self.waiting = self.marks().filter(|(mark, _)| mark.phase() != Phase::Answering).collect();
        self.waiting.sort_unstable_by_key(|&(mark, _)| Reverse(mark));
        self.waiting.last().copied()
    }

    fn marks(&self) -> impl Iterator<Item = (Mark, Id)> {
        self.open.iter().map(|(&id, (activity, _))| (activity.mark(), id))
    }

    fn close(&mut self, id: Id) {
        if let Some((_, task)) = self.open.remove(&id) {
            task.abort();
        }
    }
}
