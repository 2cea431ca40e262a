//! One client's connection.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use hyper::header::{CONNECTION, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::routes::{ALIVE, Service, is_health};
use super::shortcut;
use crate::failure::error_json;

/// How often a connection looks for idleness and for a stop. A timer for each request would cost
/// more than its ID, and hyper's own misses a client that never reads its replies.
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// How much of a request is read from a connection that is past the limit.
const MAX_LINE_BYTES: u64 = 1024;

/// Notices a connection that has gone quiet.
struct Watch<'a> {
    /// Counts requests' starts and ends, so it is odd while one is being answered.
    events: &'a AtomicU64,
    seen: u64,
    quiet: Duration,
    idle: Duration,
}

impl Watch<'_> {
    fn period(&self) -> Duration {
        LOOK_EVERY.min(self.idle)
    }

    /// Call it after each period. It says whether nothing happened in that one.
    fn is_quiet(&mut self) -> bool {
        let before = std::mem::replace(&mut self.seen, self.events.load(Relaxed));
        let is_quiet = self.seen == before && self.seen.is_multiple_of(2);
        self.quiet = if is_quiet { self.quiet + self.period() } else { Duration::ZERO };
        is_quiet
    }

    fn is_idle(&self) -> bool {
        self.quiet >= self.idle
    }
}

pub async fn serve(
    mut stream: TcpStream,
    service: &'static Service,
    header_bytes: usize,
    idle: Duration,
) {
    let events = &AtomicU64::new(0);
    let mut watch = Watch { events, seen: 0, quiet: Duration::ZERO, idle };
    let unanswered = {
        let mut plain = pin!(shortcut::serve(&mut stream, service, header_bytes, events));
        loop {
            match timeout(watch.period(), plain.as_mut()).await {
                Ok(Ok(bytes)) if !bytes.is_empty() => break bytes,
                Ok(_) => return,
                Err(_)
                    if watch.is_quiet()
                        && (watch.is_idle() || service.is_stopping.load(Relaxed)) =>
                {
                    return;
                }
                Err(_) => {}
            }
        }
    };
    // Boxed, so that the task of a connection that never gets here stays small.
    Box::pin(serve_with_hyper(stream, unanswered, service, header_bytes, watch)).await;
}

/// `unanswered` has been read from the stream already.
async fn serve_with_hyper(
    mut stream: TcpStream,
    unanswered: Vec<u8>,
    service: &'static Service,
    header_bytes: usize,
    mut watch: Watch<'_>,
) {
    let (events, (reader, writer)) = (watch.events, stream.split());
    let stream = tokio::io::join(unanswered.as_slice().chain(reader), writer);
    let answer = service_fn(|request| async move {
        events.fetch_add(1, Relaxed);
        let mut reply = service.answer(&request).await;
        events.fetch_add(1, Relaxed);
        if service.is_stopping.load(Relaxed) {
            // A busy client is told to leave, where closing would cut off its next request.
            reply.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        Ok::<_, Infallible>(reply)
    });
    let mut connection = pin!(
        http1::Builder::new()
            .max_header_size(header_bytes)
            .max_buf_size(header_bytes.max(8192) * 2)
            .header_read_timeout(None)
            // Replies are small, and copying one is quicker than gathering it.
            .writev(false)
            // A client may stop sending once its request is out, as netcat does.
            .half_close(true)
            .serve_connection(TokioIo::new(stream), answer)
    );

    while timeout(watch.period(), connection.as_mut()).await.is_err() {
        let is_quiet = watch.is_quiet();
        if watch.is_idle() {
            return;
        }
        if is_quiet && service.is_stopping.load(Relaxed) {
            connection.as_mut().graceful_shutdown();
        }
    }
}

/// Answers a connection that is past the limit with 503, unless it asks for `/healthz`. An
/// orchestrator would restart a busy service that failed that check.
pub async fn refuse(mut stream: TcpStream) {
    let mut line = Vec::new();
    let mut reader = BufReader::new((&mut stream).take(MAX_LINE_BYTES));
    let _ = timeout(LOOK_EVERY, reader.read_until(b'\n', &mut line)).await;
    let line = String::from_utf8_lossy(&line);
    let mut words = line.split(' ');
    let (method, target) = (words.next().unwrap_or(""), words.next().unwrap_or(""));
    let (status, body) = if matches!(method, "GET" | "HEAD" | "POST") && is_health(target) {
        ("200 OK", ALIVE.to_owned())
    } else {
        let busy = error_json("busy", None, "too many connections; see --max-connections");
        ("503 Service Unavailable\r\nretry-after: 1", busy.to_string())
    };
    let reply = format!(
        "HTTP/1.1 {status}\r\ncontent-type: application/json\r\ncache-control: no-store\r\n\
         connection: close\r\ncontent-length: {}\r\n\r\n{}",
        body.len(),
        if method == "HEAD" { "" } else { &body }
    );
    let _ = timeout(LOOK_EVERY, async {
        stream.write_all(reply.as_bytes()).await?;
        stream.shutdown().await?;
        // Closing with the request unread would reset the connection, and lose the reply.
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    })
    .await;
}
