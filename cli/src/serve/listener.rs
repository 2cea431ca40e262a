//! Accepting connections, sharing them among threads, and stopping.

use std::io;
use std::net::SocketAddr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};

use super::clients::{Clients, Limits};
use super::routes::Service;
use crate::output::log;

const BACKLOG: u32 = 4096;
/// The kernel's buffers for each connection, which Linux doubles. Left to itself, it grows them to
/// megabytes for a client that does not read. The send buffer must hold two of loopback's 64 kB
/// segments, or a large reply waits 40 ms for each acknowledgement.
const SEND_BUFFER_BYTES: u32 = 64 << 10;
const RECEIVE_BUFFER_BYTES: u32 = 8 << 10;
const SWEEP_EVERY: Duration = Duration::from_millis(250);
/// How long a stop waits for the requests under way.
const STOP_LIMIT: Duration = Duration::from_secs(10);
/// Pools bound the blocking threads. The runtime's own bound would let one pool hold up another.
const BLOCKING_THREADS: usize = 1 << 16;

pub struct Listener {
    pub address: SocketAddr,
    socket: TcpListener,
    signals: Signals,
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
    pub fn bind(address: SocketAddr, threads: usize) -> io::Result<Self> {
        let runtime = new_runtime()?;
        let (socket, signals) = runtime.block_on(async {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            // On Windows this would let a second service take the port.
            socket.set_reuseaddr(cfg!(unix))?;
            // Accepted sockets inherit these.
            socket.set_send_buffer_size(SEND_BUFFER_BYTES)?;
            socket.set_recv_buffer_size(RECEIVE_BUFFER_BYTES)?;
            socket.bind(address)?;
            io::Result::Ok((socket.listen(BACKLOG)?, Signals::new()?))
        })?;
        let workers = (0..threads).map(|_| start_worker()).collect::<io::Result<_>>()?;
        Ok(Self { address: socket.local_addr()?, socket, signals, workers, runtime })
    }

    /// Returns after a signal, once the requests under way are answered. A second signal ends it
    /// at once.
    pub fn serve(self, service: &'static Service, limits: Limits, drain: Duration) {
        let Self { socket, mut signals, workers, runtime, .. } = self;
        let clients = &mut Clients::new(service, limits);
        runtime.spawn(service.snowflakes.keep_watch());
        runtime.block_on(async {
            tokio::select! {
                () = accept(&socket, clients, &workers) => {}
                () = signals.next() => {}
            }
            log("stopping");
            service.is_stopping.store(true, Relaxed);
            let stopping = async {
                let _ = timeout(drain, accept(&socket, clients, &workers)).await;
                drop(socket);
                let _ = timeout(STOP_LIMIT, async {
                    let mut sweeps = interval(SWEEP_EVERY);
                    while !clients.is_empty() {
                        tokio::select! {
                            _ = clients.reap() => {}
                            _ = sweeps.tick() => clients.sweep(),
                        }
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

async fn accept(socket: &TcpListener, clients: &mut Clients, workers: &[Handle]) {
    let (mut sweeps, mut turn) = (interval(SWEEP_EVERY), 0);
    sweeps.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            // Connections that have ended go first, so that none is closed to make room for them.
            biased;
            Some(()) = clients.reap() => {}
            _ = sweeps.tick() => clients.sweep(),
            accepted = socket.accept(), if clients.can_admit() => match accepted {
                Ok((stream, _)) => {
                    turn = (turn + 1) % workers.len();
                    clients.admit(stream, &workers[turn]);
                }
                Err(cause) if cause.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(cause) => {
                    log(format_args!("cannot accept a connection: {cause}"));
                    sleep(Duration::from_millis(100)).await;
                }
            },
        }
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
