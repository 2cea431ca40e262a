//! Back-fills on real files, from fixed seeds.

use std::collections::HashSet;
use std::path::Path;
use std::time::SystemTime;

use fastrand::Rng;
use uniflake::internal::from_unix_ms;
use uniflake::{Backfill, ErrorKind, Layout, Settings};

/// A whole second in 2025, which every preset covers.
const START_MS: u64 = 1_750_000_000_000;

fn open(layout: &str, dir: &Path) -> Backfill {
    Backfill::new(&Settings::new().layout(layout).node(29).state_dir(dir)).unwrap()
}

fn times(times_ms: &[u64]) -> Vec<SystemTime> {
    times_ms.iter().copied().map(from_unix_ms).collect()
}

/// Each job stores only some of what it was given before it is killed, and the next takes the rest.
#[test]
fn jobs_that_are_killed_and_resumed_repeat_nothing() {
    let rng = &mut Rng::with_seed(1);
    let own = ["epoch=1700000000003,tick=10ms,time:39,sequence:9,node:8".parse().unwrap()];
    for layout in Layout::presets().chain(own).filter(|layout| layout.node_count() > 1) {
        for unit_ms in [1, 1000] {
            let (dir, mut time_ms) = (tempfile::tempdir().unwrap(), START_MS);
            // A second's rows must fit in the room that earlier jobs have left.
            let crowd = (layout.ids_per_tick() * 1000 / layout.tick_ms() / 32).min(500);
            let mut step = || if rng.u64(..crowd) == 0 { rng.u64(1..5000) * unit_ms } else { 0 };
            let rows: Vec<u64> = (0..20_000).map(|_| (time_ms += step(), time_ms).1).collect();
            let (mut given, mut stored) = (HashSet::new(), 0);
            while stored < rows.len() {
                let (job, mut reached) = (open(&layout.to_string(), dir.path()), stored);
                for _ in 0..3 {
                    let mut batch =
                        rows[reached..rows.len().min(reached + rng.usize(500..1500))].to_vec();
                    rng.shuffle(&mut batch);
                    for (id, &row_ms) in job.ids_at(&times(&batch)).unwrap().into_iter().zip(&batch)
                    {
                        let parts = layout.decode(id).unwrap();
                        assert!(given.insert(id) && parts.node() == 29, "{layout}");
                        let earliest_ms =
                            if unit_ms == 1000 { row_ms } else { row_ms + 1 - layout.tick_ms() };
                        assert!(
                            (earliest_ms..row_ms + 1000).contains(&parts.unix_ms()),
                            "{layout}"
                        );
                    }
                    (stored, reached) =
                        (reached + rng.usize(..=batch.len()), reached + batch.len());
                }
                stored = if reached == rows.len() { reached } else { stored };
            }
        }
    }
}

#[test]
fn ids_follow_the_times_and_spread_over_shards() {
    let dir = tempfile::tempdir().unwrap();
    let rows: Vec<u64> = (0..16_000).map(|row| START_MS + row * 60_000).collect();
    let ids = open("twitter", dir.path()).ids_at(&times(&rows)).unwrap();
    assert!(ids.is_sorted());
    assert!((0..16).all(|shard| ids.iter().filter(|&id| id % 16 == shard).count() > 800));
}

#[test]
fn a_refused_batch_uses_nothing_up() {
    let dir = tempfile::tempdir().unwrap();
    let job = open("js53", dir.path());
    let too_many = job.ids_at(&times(&[START_MS; 128_001])).unwrap_err();
    assert_eq!(too_many.kind(), ErrorKind::Exhausted);
    assert_eq!(
        job.ids_at(&times(&[START_MS; 127_900])).unwrap().iter().collect::<HashSet<_>>().len(),
        127_900
    );
    job.id_at(from_unix_ms(START_MS + 5500)).unwrap();
    let back = job.ids_at(&times(&[START_MS + 9000, START_MS + 4999])).unwrap_err();
    assert!(back.kind() == ErrorKind::InvalidInput && back.to_string().contains("ORDER BY"));
    job.id_at(from_unix_ms(START_MS + 5000)).unwrap();
}

#[test]
fn threads_on_one_file_repeat_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let draw = || {
        let job = open("twitter", dir.path());
        (0..50_000).map(|_| job.id_at(from_unix_ms(START_MS)).unwrap()).collect::<Vec<_>>()
    };
    let ids: HashSet<u64> = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(draw)).into_iter().flat_map(|it| it.join().unwrap()).collect()
    });
    assert_eq!(ids.len(), 200_000);
}

/// After a power cut the file may hold the words of its last sync, and so may a copy of it.
#[test]
fn a_stale_file_and_a_lost_one_with_after_repeat_nothing() {
    let [first, copy, empty] = [(); 3].map(|()| tempfile::tempdir().unwrap());
    let job = open("twitter", first.path());
    job.id_at(from_unix_ms(START_MS)).unwrap();
    let file = std::fs::read_dir(first.path()).unwrap().next().unwrap().unwrap();
    std::fs::copy(file.path(), copy.path().join(file.file_name())).unwrap();
    let rows = times(&[START_MS + 1000; 5000]);
    let given = job.ids_at(&rows).unwrap();
    let after = Settings::new().node(29).after(given[4999]).state_dir(empty.path());
    for resumed in [open("twitter", copy.path()), Backfill::new(&after).unwrap()] {
        assert!(resumed.ids_at(&rows).unwrap().iter().all(|id| given.binary_search(id).is_err()));
    }
}
