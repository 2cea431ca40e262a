//! Whose turn it is: the threads of every process, in the order in which they wake.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::oracle::Tally;
use super::world::{Computer, Kind, World};
use super::{counter, faults, stream};

/// Far more turns than any seed takes, so reaching it means a loop with no end.
const MAX_TURNS: u64 = 1_000_000;
const STACK_BYTES: usize = 256 << 10;

pub(super) struct Process {
    pub id: u64,
    pub computer: usize,
    pub stopped_until_us: Cell<u64>,
}

/// A thread that is to start.
pub(super) struct Job {
    pub process: Rc<Process>,
    /// When this one ends, the process exits and another takes its place.
    pub is_main: bool,
    pub work: Box<dyn FnOnce(&Thread)>,
}

/// What a running thread knows of itself.
pub(super) struct Thread<'a> {
    pub world: &'a World,
    pub process: &'a Rc<Process>,
    yielder: &'a Yielder<(), u64>,
}

impl Thread<'_> {
    pub fn computer(&self) -> &Computer {
        &self.world.computers[self.process.computer]
    }

    pub fn clock_us(&self) -> u64 {
        self.world.clock_us(self.computer())
    }

    pub fn pause(&self, us: u64) {
        self.yielder.suspend(us);
    }

    /// Now and then lets others in: for one access, or for many.
    pub fn may_switch(&self, odds: u64) {
        if self.world.dice.one_in(odds) {
            self.pause(1 << self.world.dice.roll(0..=6));
        }
    }
}

struct Live {
    coroutine: Coroutine<(), u64, ()>,
    process: Rc<Process>,
    is_main: bool,
    wake_us: u64,
}

impl Live {
    fn due_us(&self) -> u64 {
        self.wake_us.max(self.process.stopped_until_us.get())
    }
}

#[derive(Default)]
pub(super) struct Scheduler {
    threads: Vec<Live>,
    spare_stacks: Vec<DefaultStack>,
}

impl Scheduler {
    /// An error is the panic of a check that failed.
    pub fn run(&mut self, seed: u64, is_traced: bool) -> std::thread::Result<Tally> {
        let world = Rc::new(World::new(seed, is_traced));
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            for computer in 0..world.computers.len() {
                for _ in 0..world.dice.roll(1..=4) {
                    self.launch(&world, computer, world.dice.pick(world.kinds), 0);
                }
            }
            self.run_until_idle(&world);
            // Whatever has happened, every machine must work again.
            for computer in 0..world.computers.len() {
                for &kind in world.kinds {
                    faults::heal(&world);
                    self.launch(&world, computer, kind, 0);
                    self.run_until_idle(&world);
                }
            }
            world.oracle.finish()
        }));
        self.threads.clear();
        outcome
    }

    fn launch(&mut self, world: &Rc<World>, computer: usize, kind: Kind, delay_us: u64) {
        let process = Rc::new(Process { id: world.serial(), computer, stopped_until_us: 0.into() });
        let work = Box::new(move |thread: &Thread| match kind {
            Kind::Generator => stream::main(thread),
            Kind::Counter => counter::main(thread),
        });
        let down_us =
            world.computers[computer].boots_at_us.get().saturating_sub(world.now_us.get());
        self.start(world, Job { process, is_main: true, work }, delay_us.max(down_us));
    }

    fn start(&mut self, world: &Rc<World>, job: Job, delay_us: u64) {
        let stack = self.spare_stacks.pop();
        let stack = stack.unwrap_or_else(|| DefaultStack::new(STACK_BYTES).unwrap());
        let wake_us = world.now_us.get() + delay_us;
        let (world, process) = (Rc::clone(world), Rc::clone(&job.process));
        let coroutine = Coroutine::with_stack(stack, move |yielder, ()| {
            (job.work)(&Thread { world: &world, process: &process, yielder });
        });
        self.threads.push(Live { coroutine, process: job.process, is_main: job.is_main, wake_us });
    }

    fn run_until_idle(&mut self, world: &Rc<World>) {
        for _ in 0..MAX_TURNS {
            let Some(at) = (0..self.threads.len()).min_by_key(|&at| self.threads[at].due_us())
            else {
                return;
            };
            let live = &mut self.threads[at];
            world.now_us.update(|now_us| now_us.max(live.due_us()));
            let outcome = live.coroutine.resume(());
            let process = Rc::clone(&live.process);
            let is_main = live.is_main;
            match outcome {
                CoroutineResult::Yield(us) => live.wake_us = world.now_us.get() + us,
                CoroutineResult::Return(()) => self.end(world, at),
            }
            for job in world.new_jobs.take() {
                self.start(world, job, 0);
            }
            if is_main && outcome == CoroutineResult::Return(()) {
                self.kill(world, |other| other.id == process.id);
            } else if world.calls_left.get() > 0 && world.dice.one_in(world.fault_odds) {
                faults::strike(world, &process, |victims| self.kill(world, victims));
            }
        }
        panic!("promise 4: a call never ends");
    }

    /// The protocol has no destructor, so unwinding a thread is as abrupt as killing it.
    fn kill(&mut self, world: &Rc<World>, is_victim: impl Fn(&Process) -> bool) {
        for at in (0..self.threads.len()).rev() {
            if is_victim(&self.threads[at].process) {
                self.threads[at].coroutine.force_unwind();
                self.end(world, at);
            }
        }
    }

    fn end(&mut self, world: &Rc<World>, at: usize) {
        let live = self.threads.remove(at);
        self.spare_stacks.push(live.coroutine.into_stack());
        if live.is_main && world.calls_left.get() > 0 {
            let delay_us = world.dice.pick(&[0, 0, world.some_while_us()]);
            self.launch(world, live.process.computer, world.dice.pick(world.kinds), delay_us);
        }
    }
}
