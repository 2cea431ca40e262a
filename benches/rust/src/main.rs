//! The Rust worker. benches/subjects.py describes the commands.

use std::hint::black_box;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use ferroid::generator::AtomicSnowflakeGenerator;
use ferroid::id::SnowflakeTwitterId;
use ferroid::time::{MonotonicClock, TWITTER_EPOCH};
use uniflake::{IdGenerator, Settings};

const BURST: usize = 1000;

/// Fills a buffer with IDs.
type Subject = Box<dyn FnMut(&mut [u64])>;

fn each(mut draw: impl FnMut() -> u64 + 'static) -> Subject {
    Box::new(move |ids| ids.iter_mut().for_each(|id| *id = draw()))
}

fn generator(name: &str) -> IdGenerator {
    let variable = |name| std::env::var(name).unwrap();
    let settings = Settings::new().state_dir(format!("{}/{name}", variable("UNIFLAKE_STATE_DIR")));
    let settings = match name {
        "leased" => settings.node("").store(&variable("BENCH_STORE")),
        _ => settings.node(7),
    };
    IdGenerator::new(&settings).unwrap()
}

/// The peers are the generators that threads can share, as ours can be.
fn subject(name: &str) -> Subject {
    match name {
        "uniflake" => each(|| uniflake::next_id().unwrap()),
        "batch" => Box::new(|ids| _ = black_box(uniflake::next_ids(ids.len()).unwrap())),
        "set" | "leased" => {
            let generator = generator(name);
            each(move || generator.next_id().unwrap())
        }
        "ferroid" => {
            let clock = MonotonicClock::<1>::with_epoch(TWITTER_EPOCH);
            let peer = AtomicSnowflakeGenerator::<SnowflakeTwitterId, _>::new(7, clock);
            each(move || peer.next_id(|_| std::hint::spin_loop()).to_raw())
        }
        #[cfg(target_arch = "x86_64")]
        "cycle counter and swap" => {
            let word = std::sync::atomic::AtomicU64::new(0);
            each(move || {
                // SAFETY: every x86-64 processor has the instruction.
                let (last, now) = (word.load(SeqCst), unsafe { std::arch::x86_64::_rdtsc() });
                black_box(&word).compare_exchange(last, now, SeqCst, SeqCst).unwrap_or(0)
            })
        }
        "snowflaked" => {
            let peer = snowflaked::sync::Generator::new(7);
            each(move || peer.generate())
        }
        _ => panic!("no subject {name}"),
    }
}

fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64()
}

/// Spins for `pause`, and then returns how long `work` takes.
fn time_after(pause: Duration, work: impl FnOnce()) -> u128 {
    let idle = Instant::now();
    while idle.elapsed() < pause {}
    let began = Instant::now();
    work();
    began.elapsed().as_nanos()
}

fn main() {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let number = |at: usize| words[at].parse::<f64>().unwrap();
    let mut ids = vec![0; BURST];
    let results: Vec<u128> = match &*words[0] {
        "burst" => {
            let mut subjects: Vec<Subject> = words[2..].iter().map(|name| subject(name)).collect();
            let (count, pause) = (subjects.len(), Duration::from_millis(1));
            (0..number(1) as usize * count)
                .map(|turn| {
                    let mut burst = || subjects[turn % count](black_box(&mut ids));
                    time_after(pause, &mut burst);
                    time_after(Duration::ZERO, burst)
                })
                .collect()
        }
        "rate" => {
            let (mut draw, mut count) = (subject(&words[1]), 0);
            let (from, to) = (number(2), number(3));
            while now() < to {
                draw(black_box(&mut ids));
                count += u128::from((from..to).contains(&now())) * BURST as u128;
            }
            vec![count]
        }
        "dump" => {
            let mut draw = subject(&words[1]);
            ids.resize(number(3) as usize, 0);
            while now() < number(2) {}
            draw(&mut ids);
            ids.into_iter().map(Into::into).collect()
        }
        "latency" => {
            let mut draw = subject(&words[1]);
            draw(&mut ids[..1]);
            let pause = Duration::from_micros(20);
            (0..number(2) as usize).map(|_| time_after(pause, || draw(&mut ids[..1]))).collect()
        }
        other => panic!("no command {other}"),
    };
    println!("{}", results.iter().map(u128::to_string).collect::<Vec<_>>().join(" "));
}
