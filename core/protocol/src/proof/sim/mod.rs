//! A fleet of machines in one thread, on a virtual clock, with every choice drawn from one seed.
//!
//! Each process is a coroutine that runs the protocol and may lose its turn before any access to
//! a shared word. A fault strikes right where a process has stopped, so it finds the narrow gaps.

/// Says what happens, when a single seed is replayed.
macro_rules! trace {
    ($world:expr, $($message:tt)+) => {
        if $world.is_traced {
            eprintln!("{:>17} {}", $world.now_us.get(), format_args!($($message)+));
        }
    };
}

mod counter;
mod faults;
mod host;
mod machine;
mod oracle;
mod process;
mod schedule;
mod stream;
mod world;

use std::ops::Range;

use oracle::Tally;
use schedule::Scheduler;

/// A seed such as `7`, which is then traced, or a range such as `0..1000000`.
const VARIABLE: &str = "UNIFLAKE_SIM_SEEDS";
const QUICK_SEEDS: Range<u64> = 0..10_000;
/// Several failures show more than the first alone.
const MAX_FAILURES: usize = 16;

fn simulate(seeds: Range<u64>, is_traced: bool) -> Tally {
    let mut scheduler = Scheduler::default();
    let mut tally = Tally::default();
    let mut failed = Vec::new();
    for seed in seeds {
        match scheduler.run(seed, is_traced) {
            Ok(more) => tally.add(&more),
            Err(_) => {
                eprintln!("seed {seed} failed");
                failed.push(seed);
            }
        }
        if failed.len() == MAX_FAILURES {
            break;
        }
    }
    assert!(failed.is_empty(), "seeds {failed:?} failed; set {VARIABLE} to one to replay it");
    tally
}

#[test]
fn the_promises_hold_under_every_fault() {
    let number = |text: &str| text.parse::<u64>().expect("a seed is a whole number");
    let seeds = std::env::var(VARIABLE).map_or(QUICK_SEEDS, |text| match text.split_once("..") {
        Some((start, end)) => number(start)..number(end),
        None => number(&text)..number(&text) + 1,
    });
    let count = seeds.end - seeds.start;
    let tally = simulate(seeds.clone(), count == 1);
    println!("seeds {seeds:?}: {tally}");
    if count >= QUICK_SEEDS.end {
        tally.check_coverage();
    }
}

#[test]
fn a_seed_replays_exactly() {
    assert_eq!(simulate(0..100, false), simulate(0..100, false));
    assert_ne!(simulate(0..100, false), simulate(100..200, false));
}
