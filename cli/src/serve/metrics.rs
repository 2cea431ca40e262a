//! The Prometheus metrics. No label holds a client's text.

use std::time::Duration;

use hyper::StatusCode;
use prometheus_client::encoding::prometheus_text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use uniflake::Status;

use crate::clock::now_ms;

/// What a request was for. The first two give IDs.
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
const BUCKETS_S: [f64; 5] = [0.0001, 0.001, 0.01, 0.1, 1.0];

/// Every series is made at the start, so a scraper sees its zero and a request hashes no labels.
pub struct Metrics {
    pub connections: Gauge,
    pub refused_connections: Counter,
    ids: [Counter; 2],
    requests: [[Counter; STATUSES.len()]; TOPICS.len()],
    durations: [Histogram; TOPICS.len()],
    registry: Registry,
}

impl Metrics {
    pub fn new() -> Self {
        let ids = Family::<_, Counter>::default();
        let requests = Family::<_, Counter>::default();
        let durations = Family::<_, Histogram>::new_with_constructor(|| Histogram::new(BUCKETS_S));
        let mut metrics = Self {
            connections: Gauge::default(),
            refused_connections: Counter::default(),
            ids: std::array::from_fn(|at| ids.get_or_create_owned(&[("route", TOPICS[at])])),
            requests: TOPICS.map(|topic| {
                STATUSES.map(|status| {
                    requests.get_or_create_owned(&([("route", topic)], [("status", status)]))
                })
            }),
            durations: TOPICS.map(|topic| durations.get_or_create_owned(&[("route", topic)])),
            registry: Registry::with_prefix("uniflake"),
        };
        let Self { registry, connections, refused_connections: refused, .. } = &mut metrics;
        registry.register("ids", "IDs given to clients", ids);
        registry.register("http_requests", "Requests answered", requests);
        registry.register("http_request_duration_seconds", "Time from request to reply", durations);
        registry.register("http_connections", "Open connections", connections.clone());
        registry.register("http_connections_refused", "Closed at the limit", refused.clone());
        metrics
    }

    pub fn issued(&self, topic: Topic, count: usize) {
        self.ids[topic as usize].inc_by(count as u64);
    }

    pub fn answered(&self, topic: Topic, status: StatusCode, took: Duration) {
        self.durations[topic as usize].observe(took.as_secs_f64());
        if let Some(at) = STATUSES.iter().position(|&known| status == known) {
            self.requests[topic as usize][at].inc();
        }
    }

    pub fn render(&self, is_ready: bool, status: Option<&Status>) -> String {
        let mut page = String::new();
        for registry in [&self.registry, &readings(is_ready, status)] {
            encode(&mut page, registry).expect("a String takes any text");
        }
        page
    }
}

/// The gauges that are read from the generator for each scrape.
fn readings(is_ready: bool, status: Option<&Status>) -> Registry {
    let mut registry = Registry::with_prefix("uniflake");
    let mut gauge = |name, help, value: f64| registry.register(name, help, ConstGauge::new(value));
    gauge("ready", "1 if a snowflake ID can be drawn", is_ready.into());
    let Some(status) = status else { return registry };
    gauge("lead_seconds", "How far IDs lead the clock", status.lead_ms as f64 / 1e3);
    if let Some(node) = status.node {
        gauge("node", "The node number", node as f64);
    }
    if status.store.is_some() {
        let left_ms = status.lease_end_ms.unwrap_or(0).saturating_sub(now_ms());
        gauge("lease_remaining_seconds", "Time until the lease ends", left_ms as f64 / 1e3);
        let is_failing = status.store_error.is_some();
        gauge("store_failing", "1 if the last call for a lease failed", is_failing.into());
    }
    registry
}
