//! The streams that this process has open, so that a generator for each request is cheap.

use std::sync::Arc;

use super::Config;
use super::open::OpenStream;
use crate::clock::now_us;
use crate::error::{Result, bail};
use crate::os::ForkSafe;
use crate::protocol::stream::draw::{self, Run};
use crate::protocol::stream::permit;

/// How many streams stay mapped, whether or not a generator uses them.
const MAX_OPEN: usize = 16;
/// How often one call follows a state file that is replaced under it.
const MAX_REOPENINGS: u32 = 8;

/// The oldest comes first. For each layout and directory, only the stream that was opened last is
/// kept. An earlier one must be opened afresh, or its IDs would not start past the later one's.
static OPEN: ForkSafe<Vec<Arc<OpenStream>>> = ForkSafe::new(Vec::new());

pub(super) fn open(config: &Config) -> Result<Arc<OpenStream>> {
    let cached = OPEN.lock().iter().find(|stream| stream.config == *config).cloned();
    cached.map_or_else(|| OpenStream::open(config, None).map(keep), Ok)
}

fn keep(stream: Arc<OpenStream>) -> Arc<OpenStream> {
    let (mut open, config) = (OPEN.lock(), &stream.config);
    open.retain(|it| it.config.dir != config.dir || it.config.geometry() != config.geometry());
    if open.len() == MAX_OPEN {
        open.remove(0);
    }
    open.push(Arc::clone(&stream));
    stream
}

/// Draws, waiting as needed. If the stream's file has been deleted or sealed, it is opened afresh.
pub(super) fn draw(stream: &mut Arc<OpenStream>, count: u64) -> Result<Run> {
    if let Some(run) = draw::at_once(&**stream, count, now_us()) {
        return Ok(run);
    }
    for _ in 0..MAX_REOPENINGS {
        if let Some(run) = permit::draw(&**stream, count)? {
            return Ok(run);
        }
        *stream = keep(OpenStream::open(&stream.config, Some(stream))?);
    }
    bail!(State, "{} keeps being replaced; stop whatever deletes it", stream.path().display())
}
