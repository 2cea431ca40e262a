//! Accepting connections, sharing them among threads, and stopping.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::connection;
use super::routes::Service;
use crate::output::log;

const BACKLOG: u32 = 4096;
/// How many connections past the limit are being answered. The oldest is closed to make room, so
/// clients that send nothing cannot keep a health check out.
const MAX_REFUSALS: usize = 128;
/// How long a stop waits for the requests under way.
const STOP_LIMIT: Duration = Duration::from_secs(10);
/// Pools bound the blocking threads. The runtime's own bound would let one pool hold up another.
const BLOCKING_THREADS: usize = 1 << 16;

pub struct Limits {
    pub connections: u64,
    pub header_bytes: usize,
    pub idle: Duration,
    pub drain: Duration,
    pub threads: usize,
}

pub struct Listener {
    pub address: SocketAddr,
    socket: TcpListener,
    signals: Signals,
    limits: Limits,
    /// A connection stays on one thread, which spares each request a hand-over between threads.
    workers: Vec<Handle>,
    runtime: Runtime,
}

fn new_runtime() -> io::Result<Runtime> {
    Builder::new_current_thread().enable_all().max_blocking_threads(BLOCKING_THREADS).build()
}

fn start_worker() -> io::Result<Handle> {
    let runtime = new_runtime()?;
    let handle = runtime.handle().clone();
    let thread = std::thread::Builder::new().name("uniflake-http".into());
    thread.spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok(handle)
}

impl Listener {
    pub fn bind(address: SocketAddr, limits: Limits) -> io::Result<Self> {
        let runtime = new_runtime()?;
        let (socket, signals) = runtime.block_on(async {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            // On Windows this would let a second service take the port.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(address)?;
            io::Result::Ok((socket.listen(BACKLOG)?, Signals::new()?))
        })?;
        let workers = (0..limits.threads).map(|_| start_worker()).collect::<io::Result<_>>()?;
        Ok(Self { address: socket.local_addr()?, socket, signals, limits, workers, runtime })
    }

    /// Returns after a signal, once the requests under way are answered. A second signal ends it
    /// at once.
    pub fn serve(self, service: &'static Service) {
        let Self { socket, mut signals, limits, workers, runtime, .. } = self;
        runtime.spawn(service.snowflakes.keep_watch());
        runtime.block_on(async {
            tokio::select! {
                () = accept(&socket, service, &limits, &workers) => {}
                () = signals.next() => {}
            }
            log("stopping");
            service.is_stopping.store(true, Relaxed);
            let stopping = async {
                let _ = timeout(limits.drain, accept(&socket, service, &limits, &workers)).await;
                drop(socket);
                let _ = timeout(STOP_LIMIT, async {
                    while service.metrics.connections.load(Relaxed) > 0 {
                        sleep(Duration::from_millis(10)).await;
                    }
                })
                .await;
            };
            tokio::select! {
                () = stopping => {}
                () = signals.next() => {}
            }
        });
        // Does not wait for a call to a store that has stopped answering.
        runtime.shutdown_background();
    }
}

async fn accept(
    socket: &TcpListener,
    service: &'static Service,
    limits: &Limits,
    workers: &[Handle],
) {
    let mut refusals = VecDeque::<JoinHandle<()>>::new();
    let &Limits { header_bytes, idle, .. } = limits;
    for worker in workers.iter().cycle() {
        let stream = match socket.accept().await {
            Ok((stream, _)) => stream,
            Err(cause) => {
                if cause.kind() != io::ErrorKind::ConnectionAborted {
                    log(format_args!("cannot accept a connection: {cause}"));
                    sleep(Duration::from_millis(100)).await;
                }
                continue;
            }
        };
        if service.metrics.connections.load(Relaxed) >= limits.connections {
            service.metrics.refused_connections.fetch_add(1, Relaxed);
            refusals.retain(|refusal| !refusal.is_finished());
            if refusals.len() == MAX_REFUSALS
                && let Some(oldest) = refusals.pop_front()
            {
                oldest.abort();
            }
            refusals.push_back(tokio::spawn(connection::refuse(stream)));
            // Lets it read its request before a flood of others can push it out.
            tokio::task::yield_now().await;
            continue;
        }
        let Ok(stream) = stream.set_nodelay(true).and_then(|()| stream.into_std()) else {
            continue;
        };
        let seat = Seat::take(service);
        worker.spawn(async move {
            if let Ok(stream) = TcpStream::from_std(stream) {
                connection::serve(stream, service, header_bytes, idle).await;
            }
            drop(seat);
        });
    }
}

/// Counts a connection for as long as its task lives.
struct Seat(&'static Service);

impl Seat {
    fn take(service: &'static Service) -> Self {
        service.metrics.connections.fetch_add(1, Relaxed);
        Self(service)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.0.metrics.connections.fetch_sub(1, Relaxed);
    }
}

/// Ctrl-C, and the signal by which the system asks for a stop.
#[cfg(unix)]
struct Signals(tokio::signal::unix::Signal, tokio::signal::unix::Signal);
#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC, tokio::signal::windows::CtrlShutdown);

impl Signals {
    #[cfg(unix)]
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self(signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?))
    }

    #[cfg(windows)]
    fn new() -> io::Result<Self> {
        use tokio::signal::windows::{ctrl_c, ctrl_shutdown};
        Ok(Self(ctrl_c()?, ctrl_shutdown()?))
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}
