//! Answering plain requests for `/id` without hyper.
//!
//! hyper keeps two buffers for each connection, and builds two header maps for each request. With
//! many connections, missing the cache on those costs far more than the ID does. So a connection
//! starts here, and goes to hyper for good with its first request of any other kind.

use std::cell::RefCell;
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Instant, SystemTime};

use httpdate::HttpDate;
use hyper::StatusCode;
use tokio::io::{AsyncWriteExt, Interest};
use tokio::net::TcpStream;
use uniflake::internal::unix_ms;

use super::metrics::Topic;
use super::routes::Service;

const MAX_REQUEST_BYTES: usize = 1024;
const MAX_HEADERS: usize = 24;

thread_local! {
    /// Holds a request, and then its reply. One serves all connections, so it stays in the cache.
    static BUFFER: RefCell<[u8; MAX_REQUEST_BYTES]> = const { RefCell::new([0; MAX_REQUEST_BYTES]) };
    /// The start of a reply, and the second in its `date`.
    static HEAD: RefCell<(i64, String)> = const { RefCell::new((0, String::new())) };
}

enum Step {
    /// A reply has been sent, except for these bytes.
    Answered(Vec<u8>),
    /// A plain request, for which no ID was ready.
    Waits(Vec<u8>),
    /// Bytes that are not exactly one plain request.
    Other(Vec<u8>),
}

/// Serves until the client sends something else, and returns what it has read of that. `events`
/// counts requests' starts and ends.
pub async fn serve(
    stream: &mut TcpStream,
    service: &Service,
    header_bytes: usize,
    events: &AtomicU64,
) -> io::Result<Vec<u8>> {
    loop {
        std::future::poll_fn(|context| stream.poll_read_ready(context)).await?;
        let step = BUFFER.with_borrow_mut(|buffer| step(stream, service, header_bytes, buffer));
        let unsent = match step {
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => continue,
            Err(cause) => return Err(cause),
            Ok(Step::Other(bytes)) => return Ok(bytes),
            Ok(Step::Answered(unsent)) => {
                events.fetch_add(2, Relaxed);
                unsent
            }
            Ok(Step::Waits(request)) => {
                events.fetch_add(1, Relaxed);
                let (began, drawn) = (Instant::now(), Box::pin(service.snowflakes.draw(1)).await);
                events.fetch_add(1, Relaxed);
                let Ok(&[id]) = drawn.as_deref() else { return Ok(request) };
                let mut reply = Vec::new();
                write_reply(&mut reply, service, id, began)?;
                reply
            }
        };
        stream.write_all(&unsent).await?;
    }
}

fn step(
    stream: &TcpStream,
    service: &Service,
    header_bytes: usize,
    buffer: &mut [u8],
) -> io::Result<Step> {
    let count = stream.try_read(buffer)?;
    let (began, request) = (Instant::now(), &buffer[..count]);
    if count == buffer.len() || count > header_bytes || !is_plain(request, service) {
        return Ok(Step::Other(request.into()));
    }
    // The read left room, so the socket is drained. Saying so spares a second read that finds nothing.
    let _ = stream.try_io(Interest::READABLE, || Err::<(), _>(io::ErrorKind::WouldBlock.into()));
    let Some(id) = service.snowflakes.try_draw() else { return Ok(Step::Waits(request.into())) };
    let mut reply = io::Cursor::new(buffer);
    write_reply(&mut reply, service, id, began)?;
    let reply = &reply.get_ref()[..reply.position() as usize];
    let sent = stream.try_write(reply).unwrap_or(0);
    Ok(Step::Answered(reply[sent..].into()))
}

/// Whether `bytes` are one whole, authorised request for `/id`, with no body and no wish to close.
fn is_plain(bytes: &[u8], service: &Service) -> bool {
    if !bytes.starts_with(b"GET /id HTTP/1.1\r\n") || service.is_stopping.load(Relaxed) {
        return false;
    }
    let mut headers = [const { MaybeUninit::uninit() }; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut []);
    if request.parse_with_uninit_headers(bytes, &mut headers)
        != Ok(httparse::Status::Complete(bytes.len()))
    {
        return false;
    }
    let named = |name| request.headers.iter().filter(move |it| it.name.eq_ignore_ascii_case(name));
    ["content-length", "transfer-encoding", "expect"]
        .iter()
        .all(|name| named(name).next().is_none())
        && named("connection").all(|it| it.value.eq_ignore_ascii_case(b"keep-alive"))
        && service.is_authorized(named("authorization").next().map(|it| it.value))
}

fn write_reply(out: &mut impl Write, service: &Service, id: u64, began: Instant) -> io::Result<()> {
    HEAD.with_borrow_mut(|(second, head)| {
        let now = SystemTime::now();
        if *second != unix_ms(now) / 1000 {
            *second = unix_ms(now) / 1000;
            *head = format!(
                "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncache-control: no-store\r\n\
                 date: {}\r\ncontent-length: ",
                HttpDate::from(now)
            );
        }
        out.write_all(head.as_bytes())
    })?;
    let (mut digits, mut length) = (itoa::Buffer::new(), itoa::Buffer::new());
    let digits = digits.format(id);
    let length = length.format(r#"{"id":""}"#.len() + digits.len());
    [length, "\r\n\r\n", r#"{"id":""#, digits, r#""}"#]
        .iter()
        .try_for_each(|part| out.write_all(part.as_bytes()))?;
    service.metrics.issued(Topic::Snowflake, 1);
    service.metrics.answered(Topic::Snowflake, StatusCode::OK, began.elapsed());
    Ok(())
}
