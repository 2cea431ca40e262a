//! Every preset on the real clock and a real file, from threads that ask for more than it holds.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread;
use std::time::SystemTime;

use uniflake::internal::unix_ms;
use uniflake::{IdGenerator, Layout, Settings};

const NODE: u64 = 800;

fn now_ms() -> u64 {
    unix_ms(SystemTime::now()) as u64
}

/// Draws `count` IDs, `batch` at a time, and checks each call's order and time.
fn draw(settings: &Settings, largest: &AtomicU64, count: u64, batch: usize) -> Vec<u64> {
    let generator = IdGenerator::new(settings).unwrap();
    let status = generator.status().unwrap();
    let (layout, mut all) = (&status.layout, Vec::new());
    while (all.len() as u64) < count {
        let (floor, began_ms) = (largest.load(SeqCst), now_ms());
        let ids = match batch {
            1 => vec![generator.next_id().unwrap()],
            _ => generator.next_ids(batch).unwrap(),
        };
        let ended_ms = now_ms();
        let [first, last] = [ids[0], ids[batch - 1]].map(|id| layout.decode(id).unwrap());
        largest.fetch_max(last.id(), SeqCst);
        assert!(first.id() > floor && ids.is_sorted(), "{layout}: out of order");
        assert!(first.unix_ms() + layout.tick_ms() > began_ms, "{layout}: from before the call");
        assert!(last.unix_ms() <= ended_ms + status.max_lead_ms, "{layout}: past the lead");
        all.extend(ids);
    }
    let node = generator.status().unwrap().node.unwrap_or(0);
    assert!(all.iter().all(|&id| layout.decode(id).unwrap().node() == node), "{layout}");
    all
}

/// `batches` has each thread's batch size.
fn check(layout: &Layout, lead_ms: u64, batches: &[usize]) {
    let dir = tempfile::tempdir().unwrap();
    let node = if layout.node_count() > NODE { NODE.to_string() } else { "random".into() };
    let settings = Settings::new().layout(layout).node(node).max_lead_ms(lead_ms);
    let (settings, largest) = (&settings.state_dir(dir.path()), &AtomicU64::new(0));
    // At least a tick's worth for each thread.
    let count = layout.ids_per_tick() * (30 / layout.tick_ms()).clamp(1, 30);
    let count = count.min(200_000);
    let mut ids: Vec<u64> = thread::scope(|scope| {
        let spawn = |&batch: &usize| scope.spawn(move || draw(settings, largest, count, batch));
        let threads: Vec<_> = batches.iter().map(spawn).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    ids.sort_unstable();
    assert!(ids.is_sorted_by(|one, next| one < next), "{layout}: a duplicate");
    assert!(ids[0] > 0 && ids[ids.len() - 1] <= i64::MAX as u64, "{layout}");
}

#[test]
fn every_preset_is_unique_ordered_and_within_its_lead() {
    thread::scope(|scope| {
        for layout in Layout::presets() {
            scope.spawn(move || {
                check(&layout, 1000, &[1, 1, 1000]);
                check(&layout, 0, &[1, 300]);
            });
        }
    });
}

/// A caller who leaves room in each tick is the one who could be given a tick that has passed.
#[test]
fn a_steady_caller_never_gets_a_tick_that_has_passed() {
    let dir = tempfile::tempdir().unwrap();
    let layout = "epoch=2025-01-01,time:38,node:10,sequence:15";
    let settings = Settings::new().layout(layout).node(NODE).max_lead_ms(0).state_dir(dir.path());
    draw(&settings, &AtomicU64::new(0), 1_000_000, 1);
}
