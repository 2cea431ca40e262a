//! The ordinary call leaves the heap alone.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use uniflake::{IdGenerator, Settings};

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every request goes to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// How many calls allocate, of enough to fill many ticks and wait for the next.
fn allocating<T>(call: impl Fn() -> T) -> usize {
    let allocates = |_: &u32| {
        let before = ALLOCATIONS.get();
        std::hint::black_box(call());
        ALLOCATIONS.get() > before
    };
    (0..200_000).filter(allocates).count()
}

#[test]
fn next_id_allocates_only_to_extend_the_permit() {
    let dir = tempfile::tempdir().unwrap();
    let settings = Settings::new().node(801).state_dir(dir.path());
    let generator = IdGenerator::new(&settings).unwrap();
    uniflake::configure(&settings).unwrap();
    let time_of = |id| generator.decode(id).unwrap().unix_ms();
    for generator in [&generator, IdGenerator::global()] {
        let first = generator.next_id().unwrap();
        assert_eq!(allocating(|| generator.try_next_id()), 0);
        let extending = allocating(|| generator.next_id().unwrap()) as u64;
        let ticks = time_of(generator.next_id().unwrap()) - time_of(first);
        assert!(extending <= ticks, "{extending} calls allocated in {ticks} ticks");
    }
    assert_eq!(allocating(uniflake::next_string), 200_000, "the count works");
}
