//! `uniflake serve`: the HTTP service.

// Each module uses only those above it.
mod activity;
mod content;
mod metrics;
mod pool;

mod reply;

mod counters;
mod snowflakes;

mod routes;

mod connection;

mod clients;

mod listener;

use std::ffi::OsString;
use std::net::{SocketAddr, ToSocketAddrs};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;
use uniflake::internal::{quoted, refill_in_background};
use uniflake::{CounterMode, Result};

use clients::Limits;
use counters::Counters;
use listener::Listener;
use routes::Service;
use snowflakes::Snowflakes;

use crate::failure::{Outcome, misconfigured};
use crate::output::Output;
use crate::secret;
use crate::settings::{Flags, flag_or_variable, refuse_call_field};
use crate::warning::warn;

const DEFAULT_ADDRESS: &str = "127.0.0.1:8080";
/// Descriptors kept back from clients, for state files and the store.
const RESERVED_FILES: u64 = 512;

#[derive(clap::Args)]
pub struct Args {
    /// HOST:PORT, or a port on loopback [default: UNIFLAKE_LISTEN, else 127.0.0.1:8080]
    ///
    /// In a container, give 0.0.0.0:8080.
    #[arg(verbatim_doc_comment)]
    #[arg(long, value_name = "ADDR")]
    listen: Option<OsString>,
    /// The file that holds a bearer token [default: UNIFLAKE_TOKEN_FILE, or UNIFLAKE_TOKEN]
    ///
    /// With a token, every route but /healthz and /readyz needs Authorization: Bearer TOKEN. There
    /// is no TLS, so put a proxy in front before the token crosses an untrusted network.
    #[arg(verbatim_doc_comment)]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The database of the counters [default: UNIFLAKE_COUNTER_STORE, else the store]
    #[arg(long, value_name = "URL")]
    counter_store: Option<OsString>,
    /// Also serve a ticket table or a Redis key, like tickets64=ticket or visits=incr; may be repeated
    #[arg(long = "counter", value_name = "NAME=MODE", value_parser = parse_counter)]
    counters: Vec<(String, CounterMode)>,
    /// Past this many connections, the one that has been idle longest is closed
    ///
    /// A new client gets 503 only if this many requests are under way. The limit on open files is
    /// raised to fit.
    #[arg(verbatim_doc_comment)]
    #[arg(long, default_value_t = 4096, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    max_connections: u32,
    /// The largest request line and headers together
    #[arg(long, default_value_t = 8192, value_name = "BYTES")]
    #[arg(value_parser = clap::value_parser!(u32).range(256..=1 << 20))]
    max_header_bytes: u32,
    /// How long a connection may stay without a request, or with a reply unread
    #[arg(long, default_value_t = 75_000, value_name = "MS")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    idle_ms: u64,
    /// How long to go on serving, though no longer ready, after being told to stop
    ///
    /// After SIGTERM or SIGINT and this time, the service stops accepting, and gives the requests
    /// under way 10 seconds. A second signal ends it at once. Under Kubernetes, give a few seconds.
    #[arg(verbatim_doc_comment)]
    #[arg(long, default_value_t = 0, value_name = "MS")]
    drain_ms: u64,
    /// How many threads answer requests [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
}

fn parse_counter(text: &str) -> Result<(String, CounterMode)> {
    let (name, mode) = text.rsplit_once('=').ok_or_else(|| misconfigured("expected NAME=MODE"))?;
    Ok((name.into(), mode.parse()?))
}

pub fn run(args: &Args, flags: &Flags, out: &mut Output) -> Outcome {
    refill_in_background();
    let settings = flags.settings()?;
    refuse_call_field(&settings.resolve_layout()?, "serve")?;
    let address = resolve(flag_or_variable(args.listen.as_ref(), "UNIFLAKE_LISTEN"))?;
    let token = secret::read("token", args.token_file.as_deref(), "UNIFLAKE_TOKEN")?;
    if token.as_ref().is_some_and(|token| !token.bytes().all(|byte| byte.is_ascii_graphic())) {
        return Err(misconfigured("the token must be one word of ASCII, as a header is").into());
    }
    if token.is_none() && !address.ip().is_loopback() {
        warn(format_args!("no token is set, so anyone who reaches {address} can draw IDs"));
    }
    let counter_store = flag_or_variable(args.counter_store.as_ref(), "UNIFLAKE_COUNTER_STORE");
    let counters = Counters::new(counter_store.or(flags.store()?), &settings, &args.counters)?;
    let snowflakes = Snowflakes::new(&settings)?;
    let limits = Limits {
        connections: affordable(args.max_connections.into()) as usize,
        header_bytes: args.max_header_bytes as usize,
        idle: Duration::from_millis(args.idle_ms),
    };
    // Every thread uses it until the process ends, so it is never freed.
    let service =
        Box::leak(Box::new(Service::new(snowflakes, counters, token, limits.connections)));

    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let listener = Listener::bind(address, args.threads.map_or(cores, usize::from))
        .map_err(|cause| misconfigured(format!("cannot listen on {address}: {cause}")))?;
    let url = format!("http://{}", listener.address);
    // A service whose output nobody reads must still serve.
    let _ = out.either(&json!({ "url": url }), format_args!("listening on {url}"));
    let _ = out.flush();
    listener.serve(service, limits, Duration::from_millis(args.drain_ms));
    Ok(())
}

fn resolve(listen: Option<String>) -> Result<SocketAddr> {
    let text = listen.unwrap_or(DEFAULT_ADDRESS.into());
    let addresses = match text.trim_start_matches(':').parse::<u16>() {
        Ok(port) => ("127.0.0.1", port).to_socket_addrs(),
        Err(_) => text.to_socket_addrs(),
    };
    // Of a name's addresses, clients are surest to try IPv4.
    addresses.ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6)).ok_or_else(|| {
        misconfigured(format!("{} is not an address like {DEFAULT_ADDRESS}", quoted(&text)))
    })
}

/// Raises the limit on open files, and takes fewer connections if it will not rise far enough.
fn affordable(connections: u64) -> u64 {
    let wanted = connections + RESERVED_FILES;
    let files = rlimit::increase_nofile_limit(wanted).unwrap_or(wanted);
    let affordable = connections.min(files - RESERVED_FILES.min(files / 2));
    if affordable < connections {
        warn(format_args!(
            "{files} open files allow only {affordable} connections; raise ulimit -n"
        ));
    }
    affordable
}
