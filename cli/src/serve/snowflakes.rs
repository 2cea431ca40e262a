//! The service's generator.

use std::time::Duration;

use uniflake::{Error, ErrorKind, IdGenerator, Layout, NodeSource, Result, Settings, Status};

use super::pool::ThreadPool;
use crate::output::log;

const THREADS: usize = 16;
const PROBE_LIMIT: Duration = Duration::from_secs(1);
const HEARTBEAT: Duration = Duration::from_millis(250);

pub struct Snowflakes {
    pub layout: Layout,
    generator: IdGenerator,
    is_leased: bool,
    draws: ThreadPool,
    /// Metrics must answer while every draw is waiting for the store.
    status_reads: ThreadPool,
}

impl Snowflakes {
    pub fn new(settings: &Settings) -> Result<Self> {
        let generator = IdGenerator::new(settings)?;
        let status = generator.status()?;
        log(format_args!("IDs of the layout {} are {}", status.layout, status.assurance()));
        let Status { layout, node_source, .. } = status;
        let is_leased = node_source == NodeSource::Lease;
        let draws = match is_leased {
            true => {
                ThreadPool::new(THREADS, ErrorKind::Store, "the store, or the layout's capacity,")
            }
            false => ThreadPool::new(THREADS, ErrorKind::Exhausted, "the layout's capacity"),
        };
        let status_reads = ThreadPool::new(1, ErrorKind::State, "the state directory");
        Ok(Self { layout, generator, is_leased, draws, status_reads })
    }

    pub async fn draw(&self, count: usize) -> Result<Vec<u64>> {
        self.draws
            .draw(&self.generator, count, IdGenerator::try_next_id, IdGenerator::next_ids)
            .await
    }

    /// Whether an ID can be had now. Drawing one is the only sure way to know.
    pub async fn probe(&self) -> Result<()> {
        let drawn = tokio::time::timeout(PROBE_LIMIT, self.draw(1)).await.map_err(|_| {
            let kind = if self.is_leased { ErrorKind::Store } else { ErrorKind::State };
            Error::new(kind, format!("no ID could be drawn within {PROBE_LIMIT:?}"))
        });
        drawn?.map(drop)
    }

    pub async fn status(&self) -> Result<Status> {
        let generator = self.generator.clone();
        self.status_reads.run(move || generator.status()).await
    }

    /// Only a draw renews a lease, so an idle service would meet an outage with none in hand.
    /// Also logs when IDs stop and start again. The library warns of a renewal that fails.
    pub async fn keep_watch(&self) {
        let mut could_issue = true;
        loop {
            let drawn = self.draw(1).await;
            match &drawn {
                Err(error) if could_issue => log(format_args!("cannot issue IDs: {error}")),
                Ok(_) if !could_issue => log("issuing IDs again"),
                _ => {}
            }
            could_issue = drawn.is_ok();
            let is_urgent = self.is_leased && could_issue;
            tokio::time::sleep(if is_urgent { HEARTBEAT } else { 4 * HEARTBEAT }).await;
        }
    }
}
