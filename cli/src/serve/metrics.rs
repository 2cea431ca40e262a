//! Counts, in Prometheus's text format. No label holds a client's text.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use hyper::StatusCode;
use uniflake::Status;

use crate::clock::now_ms;

/// What a request was for.
#[derive(Clone, Copy)]
pub enum Topic {
    Snowflake,
    Counter,
    Decode,
    Other,
}

/// In the order of [`Topic`].
const TOPICS: [&str; 4] = ["snowflake", "counter", "decode", "other"];
const STATUSES: [u16; 7] = [200, 400, 401, 404, 405, 500, 503];
const BUCKETS_US: [u64; 6] = [100, 1000, 10_000, 100_000, 1_000_000, u64::MAX];

#[derive(Default)]
pub struct Metrics {
    pub connections: AtomicU64,
    pub refused_connections: AtomicU64,
    topics: [Counts; TOPICS.len()],
}

#[derive(Default)]
struct Counts {
    ids: AtomicU64,
    total_ns: AtomicU64,
    by_duration: [AtomicU64; BUCKETS_US.len()],
    by_status: [AtomicU64; STATUSES.len()],
}

impl Metrics {
    pub fn issued(&self, topic: Topic, count: usize) {
        self.topics[topic as usize].ids.fetch_add(count as u64, Relaxed);
    }

    pub fn answered(&self, topic: Topic, status: StatusCode, took: Duration) {
        let (counts, ns) = (&self.topics[topic as usize], took.as_nanos() as u64);
        counts.total_ns.fetch_add(ns, Relaxed);
        counts.by_duration[BUCKETS_US.partition_point(|&us| us < ns.div_ceil(1000))]
            .fetch_add(1, Relaxed);
        if let Some(at) = STATUSES.iter().position(|&known| status == known) {
            counts.by_status[at].fetch_add(1, Relaxed);
        }
    }

    pub fn render(&self, is_ready: bool, status: Option<&Status>) -> String {
        let mut page = Page::default();
        let topics = || TOPICS.iter().zip(&self.topics);

        page.family("ids_total", "counter", "IDs given to clients.");
        for (topic, counts) in topics().take(2) {
            page.sample(&format!("{{route=\"{topic}\"}}"), counts.ids.load(Relaxed) as f64);
        }
        page.family("http_requests_total", "counter", "Requests answered.");
        for (topic, counts) in topics() {
            for (status, count) in STATUSES.iter().zip(&counts.by_status) {
                let labels = format!("{{route=\"{topic}\",status=\"{status}\"}}");
                page.sample(&labels, count.load(Relaxed) as f64);
            }
        }
        page.family("http_request_duration_seconds", "histogram", "Time from request to reply.");
        for (topic, counts) in topics() {
            let mut total = 0.0;
            for (&us, count) in BUCKETS_US.iter().zip(&counts.by_duration) {
                total += count.load(Relaxed) as f64;
                let bound =
                    if us == u64::MAX { "+Inf".into() } else { (us as f64 / 1e6).to_string() };
                page.sample(&format!("_bucket{{route=\"{topic}\",le=\"{bound}\"}}"), total);
            }
            let seconds = counts.total_ns.load(Relaxed) as f64 / 1e9;
            page.sample(&format!("_sum{{route=\"{topic}\"}}"), seconds);
            page.sample(&format!("_count{{route=\"{topic}\"}}"), total);
        }
        page.family("http_connections_refused_total", "counter", "Connections past the limit.");
        page.sample("", self.refused_connections.load(Relaxed) as f64);
        page.gauge("http_connections", "Open connections.", self.connections.load(Relaxed) as f64);
        page.gauge("ready", "1 if a snowflake ID can be drawn.", is_ready.into());

        let Some(status) = status else { return page.text };
        let seconds = |ms: u64| ms as f64 / 1e3;
        page.gauge("lead_seconds", "How far IDs lead the clock.", seconds(status.lead_ms));
        if let Some(node) = status.node {
            page.gauge("node", "The node number.", node as f64);
        }
        if status.store.is_some() {
            let left_ms = status.lease_end_ms.unwrap_or(0).saturating_sub(now_ms());
            page.gauge("lease_remaining_seconds", "Time until the lease ends.", seconds(left_ms));
            let is_failing = status.store_error.is_some();
            page.gauge(
                "store_failing",
                "1 if the last call for a lease failed.",
                is_failing.into(),
            );
        }
        page.text
    }
}

#[derive(Default)]
struct Page {
    text: String,
    family: &'static str,
}

impl Page {
    fn family(&mut self, name: &'static str, kind: &str, help: &str) {
        self.family = name;
        self.text += &format!("# HELP uniflake_{name} {help}\n# TYPE uniflake_{name} {kind}\n");
    }

    /// `suffix` follows the family's name.
    fn sample(&mut self, suffix: &str, value: f64) {
        self.text += &format!("uniflake_{}{suffix} {value}\n", self.family);
    }

    fn gauge(&mut self, name: &'static str, help: &str, value: f64) {
        self.family(name, "gauge", help);
        self.sample("", value);
    }
}
