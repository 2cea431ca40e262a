//! The safeguards around the protocol, on real files: headers, copies and deletions.

use std::time::{Duration, SystemTime};
use std::{fs, thread};

use tempfile::{TempDir, tempdir};
use uniflake::{ErrorKind, IdGenerator, Layout, Settings};

fn settings(dir: &TempDir, node: u64) -> Settings {
    Settings::new().node(node).state_dir(dir.path())
}

fn open(settings: &Settings) -> IdGenerator {
    IdGenerator::new(settings).unwrap()
}

fn refusal(settings: &Settings) -> ErrorKind {
    IdGenerator::new(settings).unwrap_err().kind()
}

/// IDs from there on stand for those of a clock that has since been set back.
fn ten_minutes_ahead() -> u64 {
    let time = SystemTime::now() + Duration::from_secs(600);
    uniflake::max_id_at(time, Some(&Layout::default())).unwrap()
}

#[test]
fn another_node_runs_beside_the_first_and_starts_past_it() {
    let dir = tempdir().unwrap();
    let first = open(&settings(&dir, 809).after(ten_minutes_ahead()));
    let last = first.next_id().unwrap();
    assert!(open(&settings(&dir, 812)).next_id().unwrap() > last);
    assert_eq!(first.decode(first.next_id().unwrap()).unwrap().node(), 809);
}

#[test]
fn another_lead_for_one_node_starts_past_the_first() {
    let dir = tempdir().unwrap();
    let in_use = open(&settings(&dir, 811));
    let last = in_use.next_id().unwrap();
    assert!(open(&settings(&dir, 811).max_lead_ms(5)).next_id().unwrap() > last);
}

#[test]
fn a_damaged_header_or_word_is_refused() {
    let dir = tempdir().unwrap();
    let path = open(&settings(&dir, 813)).status().unwrap().state_file;
    // The version's digit, and the last ID's highest byte on either kind of processor.
    for damaged in [&[16][..], &[3584, 3591]] {
        let (mut contents, copy) = (fs::read(&path).unwrap(), tempdir().unwrap());
        damaged.iter().for_each(|&at| contents[at] = 0xff);
        fs::write(copy.path().join(path.file_name().unwrap()), contents).unwrap();
        assert_eq!(refusal(&settings(&copy, 813)), ErrorKind::State);
    }
}

#[test]
fn a_stale_copy_starts_above_all_that_the_original_gave() {
    let (dir, copy) = (tempdir().unwrap(), tempdir().unwrap());
    let after = ten_minutes_ahead();
    let original = open(&settings(&dir, 815).after(after));
    assert!(original.next_id().unwrap() > after);
    let path = original.status().unwrap().state_file;
    fs::copy(&path, copy.path().join(path.file_name().unwrap())).unwrap();
    let last = original.next_ids(20_000).unwrap()[19_999];
    drop(original);
    assert!(open(&settings(&copy, 815)).next_id().unwrap() > last);
}

#[test]
fn a_file_deleted_in_use_gives_no_duplicate_beside_its_successor() {
    let dir = tempdir().unwrap();
    let former = open(&settings(&dir, 816));
    former.next_id().unwrap();
    fs::remove_file(former.status().unwrap().state_file).unwrap();
    let mut ids = thread::scope(|scope| {
        let old = scope.spawn(|| former.next_ids(1_000_000).unwrap());
        // A setting that differs, so that the two share no mapping.
        let successor = open(&settings(&dir, 816).after(1));
        assert!(successor.status().unwrap().lead_ms <= 1000);
        let new = successor.next_ids(1_000_000).unwrap();
        [old.join().unwrap(), new].concat()
    });
    ids.sort_unstable();
    assert!(ids.is_sorted_by(|one, next| one < next), "a duplicate");
}

#[test]
fn a_process_notices_a_deleted_file_and_keeps_its_order() {
    let dir = tempdir().unwrap();
    let generator = open(&settings(&dir, 817));
    let path = generator.status().unwrap().state_file;
    open(&settings(&dir, 817).after(ten_minutes_ahead())).next_id().unwrap();
    let lead_ms = generator.status().unwrap().lead_ms;
    fs::remove_file(&path).unwrap();
    // This takes more than the permit covers, which is when the path is checked.
    generator.next_ids(5000).unwrap();
    assert!(path.exists());
    assert!(generator.status().unwrap().lead_ms > lead_ms / 2);
}

#[test]
fn an_error_has_the_systems_as_its_source() {
    let settings =
        Settings::new().node("random").state_dir(std::env::current_exe().unwrap().join("state"));
    let error = IdGenerator::new(&settings).unwrap_err();
    assert!(std::error::Error::source(&error).is_some_and(|source| source.is::<std::io::Error>()));
}
