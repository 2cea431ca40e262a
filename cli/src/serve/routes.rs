//! From a request to its reply.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use hyper::body::Incoming;
use hyper::header::{AUTHORIZATION, CONNECTION, HeaderValue};
use hyper::{Method, Request, StatusCode, Uri};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use percent_encoding::percent_decode_str;
use prometheus_client::encoding::prometheus_text;
use serde_json::json;
use subtle::ConstantTimeEq;
use uniflake::internal::{Zone, base32_digits, format_time, parse_number, quoted};
use uniflake::{Error, Layout, parse_id};

use super::content::Content;
use super::counters::Counters;
use super::metrics::{Metrics, Topic};
use super::reply::{JSON, Refusal, Reply, TEXT, ok};
use super::snowflakes::Snowflakes;
use crate::decode::Reading;
use crate::failure::invalid;

/// The most IDs in one reply.
const MAX_COUNT: u64 = 10_000;
const IDS_PER_PIECE: usize = 512;
const PROMETHEUS: HeaderValue = HeaderValue::from_static(prometheus_text::CONTENT_TYPE);

#[derive(Clone, Copy)]
enum Route<'a> {
    /// From the counter of this name, or else the generator.
    Draw(Option<&'a str>, Style),
    Decode(&'a str),
    LeafDecode,
    Health,
    Ready,
    Metrics,
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    One,
    Batch,
    /// As Meituan's Leaf answers: a bare decimal, or status 500.
    Leaf,
}

impl<'a> Route<'a> {
    fn of(path: &'a str) -> Self {
        let mut parts = path.strip_suffix('/').unwrap_or(path).split('/').skip(1);
        match [(); 5].map(|()| parts.next()) {
            [Some("id"), None, ..] => Self::Draw(None, Style::One),
            [Some("ids"), None, ..] => Self::Draw(None, Style::Batch),
            [Some("counters"), Some(name), Some("id"), None, _] => {
                Self::Draw(Some(name), Style::One)
            }
            [Some("counters"), Some(name), Some("ids"), None, _] => {
                Self::Draw(Some(name), Style::Batch)
            }
            [Some("decode"), Some(id), None, ..] => Self::Decode(id),
            [Some("api"), Some("snowflake"), Some("get"), Some(_), None] => {
                Self::Draw(None, Style::Leaf)
            }
            [Some("api"), Some("segment"), Some("get"), Some(name), None] => {
                Self::Draw(Some(name), Style::Leaf)
            }
            [Some("decodeSnowflakeId"), None, ..] => Self::LeafDecode,
            [Some("healthz"), None, ..] => Self::Health,
            [Some("readyz"), None, ..] => Self::Ready,
            [Some("metrics"), None, ..] => Self::Metrics,
            _ => Self::Unknown,
        }
    }

    fn topic(self) -> Topic {
        match self {
            Self::Draw(None, _) => Topic::Snowflake,
            Self::Draw(Some(_), _) => Topic::Counter,
            Self::Decode(_) | Self::LeafDecode => Topic::Decode,
            _ => Topic::Other,
        }
    }
}

pub struct Service {
    pub snowflakes: Snowflakes,
    pub metrics: Metrics,
    pub is_stopping: AtomicBool,
    counters: Counters,
    token: Option<String>,
    /// Each request under way holds a clone, which counts it without a lock.
    under_way: Arc<()>,
    /// A connection that is being answered is never closed to make room. Without this bound,
    /// requests that wait for a store could keep a health check out.
    max_requests: usize,
    /// Leaf shows times in its machine's zone.
    leaf_zone: TimeZone,
}

impl Service {
    pub fn new(
        snowflakes: Snowflakes,
        counters: Counters,
        token: Option<String>,
        max_requests: usize,
    ) -> Self {
        let (metrics, is_stopping) = (Metrics::new(), AtomicBool::new(false));
        let under_way = Arc::new(());
        let leaf_zone = TimeZone::try_system().unwrap_or(TimeZone::UTC);
        Self {
            snowflakes,
            metrics,
            is_stopping,
            counters,
            token,
            under_way,
            max_requests,
            leaf_zone,
        }
    }

    pub async fn answer(&self, request: &Request<Incoming>) -> Reply {
        let (began, route) = (Instant::now(), Route::of(request.uri().path()));
        let this_one = Arc::clone(&self.under_way);
        let is_busy = Arc::strong_count(&this_one) - 1 > self.max_requests;
        // An orchestrator would restart a busy service that failed its health check.
        let result = if !is_busy || matches!(route, Route::Health) {
            self.dispatch(route, request).await
        } else {
            self.metrics.refused_connections.inc();
            let message = "too many connections; see --max-connections";
            Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "busy", message))
        };
        let mut reply = result.unwrap_or_else(Refusal::into_reply);
        if is_busy || self.is_stopping.load(Relaxed) {
            // The client is told to leave, where closing unannounced would cut off its next request.
            reply.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        self.metrics.answered(route.topic(), reply.status(), began.elapsed());
        reply
    }

    async fn dispatch(
        &self,
        route: Route<'_>,
        request: &Request<Incoming>,
    ) -> Result<Reply, Refusal> {
        if !matches!(route, Route::Health | Route::Ready) && !self.is_authorized(request) {
            let message = "send the token in the header Authorization: Bearer TOKEN";
            return Err(Refusal::new(StatusCode::UNAUTHORIZED, "unauthorized", message));
        }
        if !matches!(*request.method(), Method::GET | Method::HEAD | Method::POST) {
            return Err(Refusal::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "invalid_input",
                "use GET or POST",
            ));
        }
        let uri = request.uri();
        match route {
            Route::Draw(counter, style) => match (self.draw(counter, style, uri).await, style) {
                (Err(refusal), Style::Leaf) => {
                    Err(Refusal { status: StatusCode::INTERNAL_SERVER_ERROR, ..refusal })
                }
                (result, _) => result,
            },
            Route::Decode(id) => Ok(self.decode(id, uri)?),
            Route::LeafDecode => Ok(self.decode_as_leaf(uri)),
            Route::Health => Ok(ok(JSON, json!({ "alive": true }).to_string())),
            // Boxed, like every rare wait, so that the future of an ordinary request stays small.
            Route::Ready => Box::pin(self.readiness()).await,
            Route::Metrics => Ok(Box::pin(self.render_metrics()).await),
            Route::Unknown => Err(not_found(
                "there is no such route; there are /id, /ids?count=N, /counters/NAME/id, \
                 /counters/NAME/ids?count=N, /decode/ID, /healthz, /readyz and /metrics",
            )),
        }
    }

    fn is_authorized(&self, request: &Request<Incoming>) -> bool {
        let Some(token) = &self.token else { return true };
        let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        header.and_then(|header| header.split_once(' ')).is_some_and(|(scheme, given)| {
            scheme.eq_ignore_ascii_case("bearer")
                && given.trim().as_bytes().ct_eq(token.as_bytes()).into()
        })
    }

    async fn draw(&self, counter: Option<&str>, style: Style, uri: &Uri) -> Result<Reply, Refusal> {
        let (count, is_base32) = match style {
            Style::Leaf => (1, false),
            _ => (count_in(uri, style)?, wants_base32(uri)?),
        };
        let (ids, topic) = match counter {
            None => (self.snowflakes.draw(count).await?, Topic::Snowflake),
            Some(name) => (Box::pin(self.counter_ids(name, count)).await?, Topic::Counter),
        };
        self.metrics.issued(topic, count);

        let (content_type, open, close) = match style {
            Style::One => (JSON, r#"{"id":""#, r#""}"#),
            Style::Batch => (JSON, r#"{"ids":[""#, r#""]}"#),
            Style::Leaf => (TEXT, "", ""),
        };
        let piece = move |number: usize| {
            let range = number * IDS_PER_PIECE..count.min((number + 1) * IDS_PER_PIECE);
            let mut text = String::with_capacity(12 + 22 * range.len());
            let end = if range.end == count { close } else { "" };
            for at in range {
                text.push_str(if at == 0 { open } else { r#"",""# });
                match is_base32 {
                    true => text.extend(base32_digits(ids[at]).map(char::from)),
                    false => text.push_str(itoa::Buffer::new().format(ids[at])),
                }
            }
            text + end
        };
        Ok(ok(content_type, Content::in_pieces(count.div_ceil(IDS_PER_PIECE), piece)))
    }

    async fn counter_ids(&self, name: &str, count: usize) -> Result<Vec<u64>, Refusal> {
        let name = percent_decode_str(name).decode_utf8_lossy();
        let Some(counter) = self.counters.find(&name).await? else {
            let fix = match self.counters.is_set_up() {
                true => "run `uniflake counter create`, or name it to the service with --counter",
                false => "the service has neither --store nor --counter-store",
            };
            return Err(not_found(format!("there is no counter {}; {fix}", quoted(&name))));
        };
        Ok(counter.draw(count).await?)
    }

    fn decode(&self, id: &str, uri: &Uri) -> Result<Reply, Error> {
        let layout = match parameter(uri, "layout") {
            Some(text) => text.parse::<Layout>().map_err(|error| invalid(error.to_string()))?,
            None => self.snowflakes.layout.clone(),
        };
        // The + of an offset arrives as a space unless the client has escaped it.
        let zone = parameter(uri, "tz").map(|text| Zone::parse(&text.replace(' ', "+")));
        let id = percent_decode_str(id).decode_utf8_lossy();
        let id = if wants_base32(uri)? { uniflake::from_base32(&id) } else { parse_id(&id) };
        let reading = Reading::Snowflake(layout.decode(id?)?);
        Ok(ok(JSON, reading.to_json(&layout, &zone.transpose()?.unwrap_or_default()).to_string()))
    }

    fn decode_as_leaf(&self, uri: &Uri) -> Reply {
        let id = parse_id(&parameter(uri, "snowflakeId").unwrap_or_default());
        let json =
            match id.and_then(|id| self.snowflakes.layout.decode(id)) {
                Ok(decoded) => {
                    let ms = decoded.unix_ms();
                    let time = Timestamp::from_millisecond(ms.try_into().unwrap_or(i64::MAX))
                        .map_or(format_time(ms), |time| {
                            self.leaf_zone
                                .to_datetime(time)
                                .strftime("%Y-%m-%d %H:%M:%S%.3f")
                                .to_string()
                        });
                    json!({
                        "timestamp": format!("{ms}({time})"),
                        "workerId": decoded.node().to_string(),
                        "sequenceId": decoded.sequence().to_string(),
                    })
                }
                Err(error) => json!({ "errorMsg": error.to_string() }),
            };
        ok(JSON, json.to_string())
    }

    async fn readiness(&self) -> Result<Reply, Refusal> {
        if self.is_stopping.load(Relaxed) {
            let message = "the service has been told to stop";
            return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "stopping", message));
        }
        self.snowflakes.probe().await?;
        Ok(ok(JSON, json!({ "ready": true }).to_string()))
    }

    async fn render_metrics(&self) -> Reply {
        let is_ready = !self.is_stopping.load(Relaxed) && self.snowflakes.probe().await.is_ok();
        let status = self.snowflakes.status().await.ok();
        ok(PROMETHEUS, self.metrics.render(is_ready, status.as_ref()))
    }
}

fn not_found(message: impl Into<String>) -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, "not_found", message)
}

fn parameter<'a>(uri: &'a Uri, name: &str) -> Option<Cow<'a, str>> {
    let mut pairs = form_urlencoded::parse(uri.query()?.as_bytes());
    pairs.find(|(given, _)| given == name).map(|(_, value)| value)
}

fn count_in(uri: &Uri, style: Style) -> Result<usize, Error> {
    match (parameter(uri, "count"), style) {
        (None, Style::Batch) => Err(invalid(format!("give ?count=N, from 1 to {MAX_COUNT}"))),
        (None, _) => Ok(1),
        (Some(text), Style::Batch) => match parse_number("count", &text)? {
            count @ 1..=MAX_COUNT => Ok(count as usize),
            count => Err(invalid(format!("count must be 1 to {MAX_COUNT}, not {count}"))),
        },
        (Some(_), _) => Err(invalid("this route gives one ID; for a batch, end the path in /ids")),
    }
}

fn wants_base32(uri: &Uri) -> Result<bool, Error> {
    match parameter(uri, "form").as_deref() {
        None | Some("decimal") => Ok(false),
        Some("base32") => Ok(true),
        Some(other) => Err(invalid(format!("form is decimal or base32, not {}", quoted(other)))),
    }
}
