//! `configure` while another thread is in a call. Alone here, since the default is the process's.

use std::thread;
use std::time::Duration;

use tempfile::{TempDir, tempdir};
use uniflake::Settings;

#[test]
fn a_call_that_outlasts_its_settings_shares_no_id_with_the_next_stream() {
    let (dir, other) = (tempdir().unwrap(), tempdir().unwrap());
    let layout = "epoch=2025-01-01,tick=500ms,time:36,node:10,sequence:1";
    let settings = Settings::new().layout(layout).node(818).max_lead_ms(0);
    let move_to = |dir: &TempDir| uniflake::configure(&settings.clone().state_dir(dir.path()));
    move_to(&dir).unwrap();
    // This fills a tick that has just begun, so the next caller sleeps for most of it.
    uniflake::next_ids(2).unwrap();
    let asleep = thread::spawn(|| uniflake::next_id().unwrap());
    thread::sleep(Duration::from_millis(100));
    move_to(&other).unwrap();
    assert_ne!(uniflake::next_id().unwrap(), asleep.join().unwrap());
}
