//! One client's connection: hyper, on a socket that records what it is waiting for.

use std::convert::Infallible;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll};

use hyper::body::Body;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use super::activity::{Activity, Phase};
use super::routes::Service;

/// Up to this size, copying a reply's two parts together is quicker than gathering them.
const SMALL_REPLY_BYTES: usize = 512;

pub async fn serve(stream: TcpStream, activity: &Activity, service: &Service, header_bytes: usize) {
    let answer = service_fn(|request| async move {
        activity.enter(Phase::Answering);
        let reply = service.answer(&request).await;
        activity.enter(if request.body().is_end_stream() { Phase::Idle } else { Phase::AfterBody });
        Ok::<_, Infallible>(reply)
    });
    let connection = http1::Builder::new()
        .max_header_size(header_bytes)
        // hyper takes no less than 8192.
        .max_buf_size(header_bytes.max(8192))
        // hyper's own limit also counts the time between requests, which would end keep-alive.
        .header_read_timeout(None)
        // Otherwise each connection would keep a buffer as large as its largest reply.
        .writev(true)
        // A client may stop sending once its request is out, as netcat does.
        .half_close(true)
        .serve_connection(TokioIo::new(Socket { stream, activity }), answer);
    // An error is the client's own, and hyper has told it if that was possible.
    let _ = connection.await;
}

struct Socket<'a> {
    stream: TcpStream,
    activity: &'a Activity,
}

impl AsyncRead for Socket<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.stream).poll_read(context, buffer);
        if read.is_ready() && self.activity.mark().phase() == Phase::Idle {
            self.activity.enter(Phase::Headers);
        }
        read
    }
}

impl AsyncWrite for Socket<'_> {
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let stream = Pin::new(&mut self.stream);
        let written = match parts {
            [head, body] if head.len() + body.len() <= SMALL_REPLY_BYTES => {
                stream.poll_write(context, &[&**head, &**body].concat())
            }
            _ => stream.poll_write_vectored(context, parts),
        };
        match (self.activity.mark().phase(), written.is_ready()) {
            (Phase::Stalled, true) => self.activity.enter(Phase::Idle),
            (Phase::Stalled | Phase::Answering, _) | (_, true) => {}
            (_, false) => self.activity.enter(Phase::Stalled),
        }
        written
    }

    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

impl Drop for Socket<'_> {
    fn drop(&mut self) {
        if self.activity.mark().phase() == Phase::Stalled {
            // After an orderly close the kernel would keep the unread reply for minutes.
            let _ = self.stream.set_zero_linger();
        }
    }
}
