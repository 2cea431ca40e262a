//! What a process does: open its file, as the real hosts do, then draw for a while.

use std::ops::Range;
use std::rc::{Rc, Weak};

use super::host::{Opened, View};
use super::schedule::Thread;
use super::world::{Claim, File, Kind, Source};
use crate::counter::blocks;
use crate::error::Result;
use crate::proof::store::{COUNTER, Connection};
use crate::snowflake::draw::{self, Call, Want};
use crate::snowflake::recovery::{self, Arrival};
use crate::snowflake::step::Run;
use crate::snowflake::{StreamAccess, StreamWord};
use crate::state::Atomic;

pub(super) fn main(thread: &Thread, kind: Kind) {
    let (world, computer) = (thread.world, thread.computer());
    let file = Rc::clone(
        computer.files[kind as usize].borrow_mut().get_or_insert_with(|| world.new_file(kind)),
    );
    let settings = computer.settings.get();
    let identity = file.identity.get();
    trace!(
        world,
        "m{} p{} opens {kind:?} {identity} with {settings:?}",
        thread.process.computer,
        thread.process.id
    );
    thread.may_switch(2);
    let claim = (kind == Kind::Generator).then(|| Rc::new(Claim { identity, settings }));
    let opened = Opened { kind, file, config: world.config(settings), _claim: claim.clone() };
    let view = View::new(thread, &opened);
    match claim {
        Some(claim) if join(&view, &claim) => use_generator(&view),
        Some(_) => {
            take_call(thread);
        }
        None => use_counter(&view),
    }
}

/// Takes a call from the seed's budget, after a pause that tends to end with other callers'.
fn take_call(thread: &Thread) -> bool {
    let world = thread.world;
    if world.calls_left.get() == 0 {
        return false;
    }
    world.calls_left.update(|left| left - 1);
    let period_us = match world.dice.roll(0..=31) {
        0..20 => return true,
        20..29 => world.tick_us(),
        29..31 => world.terms.lease_ms * 500,
        _ => 2_000_000,
    };
    thread.pause(period_us - world.now_us.get() % period_us + world.dice.roll(0..=3));
    true
}

/// Runs `call` until that returns false or the process has lived its life.
fn live(thread: &Thread, mut call: impl FnMut() -> bool) {
    if thread.world.is_calm.get() {
        assert!(call(), "promise 4: the file cannot be used, though nothing is wrong");
    }
    for _ in 0..thread.world.dice.pick(&[2, 10, 40]) {
        if !(take_call(thread) && call()) {
            return;
        }
    }
}

/// Otherwise one outage would use up the seed's calls.
fn back_off<T>(thread: &Thread, outcome: &Result<T>) {
    if outcome.is_err() {
        thread.pause(thread.world.some_while_us());
    }
}

fn lock_setup(thread: &Thread, file: &File) -> Rc<()> {
    let mut wait_us = 16;
    while file.setup_lock.borrow().strong_count() > 0 {
        thread.pause(wait_us);
        wait_us *= 2;
    }
    let lock = Rc::new(());
    file.setup_lock.replace(Rc::downgrade(&lock));
    lock
}

/// The steps of `generator::join`, over claims in memory. False if it is refused.
fn join(view: &View, claim: &Rc<Claim>) -> bool {
    let (world, computer) = (view.thread.world, view.thread.computer());
    let geometry = view.config().geometry();
    let Claim { identity, settings } = **claim;
    let anyone = |is_wanted: &dyn Fn(&Claim) -> bool| {
        computer.claims.borrow().iter().filter_map(Weak::upgrade).any(|other| is_wanted(&other))
    };
    computer.claims.borrow_mut().retain(|other| other.strong_count() > 0);
    if anyone(&|other| other.identity == identity && other.settings != settings) {
        return false;
    }
    computer.claims.borrow_mut().push(Rc::downgrade(claim));
    let source = match settings.source {
        Source::Leased => 1,
        Source::Random => 2,
        Source::Set(node) => 3 + node,
    };
    let arrival = Arrival { identity, source };
    assert!(recovery::is_plausible(view, identity), "promise 4: a sound file passes for damaged");

    // A random node that turns out to be claimed elsewhere is given up, even while it is in use.
    let moves = settings.source == Source::Random && world.dice.one_in(8);
    let claim_node = || {
        view.node.set(match settings.source {
            Source::Set(node) => Some(geometry.place_node(node)),
            Source::Random if !moves && arrival.keeps_grant(view) => {
                Some(geometry.placed_node(view.word(StreamWord::Grant).get()))
            }
            Source::Random => Some(geometry.place_node(world.dice.pick(&computer.nodes))),
            Source::Leased => None,
        });
    };
    if arrival.is_settled(view) && !moves {
        claim_node();
    } else {
        let _lock = lock_setup(view.thread, &view.opened.file);
        claim_node();
        recovery::recover(view, arrival, anyone(&|other| other.identity != identity));
    }
    let is_in_place = view.is_in_place();
    if is_in_place {
        recovery::resume(view);
    }
    is_in_place
}

fn use_generator(view: &View) {
    let (world, geometry) = (view.thread.world, view.config().geometry());
    let per_tick = geometry.max_sequence() + 1;
    let mut tick_read = None;
    live(view.thread, || {
        let want = match world.dice.one_in(world.micro_odds) {
            true => Want::Micro,
            false => Want::Ids(world.dice.pick(&[1, 1, 1, 2, per_tick, per_tick])),
        };
        let began = world.oracle.begin(view, want);
        let is_fresh = tick_read == Some(geometry.tick_at(view.clock_us() / 1000));
        let quick = (is_fresh && matches!(want, Want::Ids(1)))
            .then(|| draw::in_open_tick(view).map(|first| Run { first, count: 1 }));
        let outcome = match quick.flatten() {
            Some(run) => Ok(Some(run)),
            None => match draw::attempt(view, want, Call::NEW) {
                Ok((run, now_us)) => {
                    if let Want::Ids(_) = want {
                        tick_read = Some(geometry.tick_at(now_us / 1000));
                    }
                    Ok(Some(run))
                }
                Err(_) => draw::draw(view, want),
            },
        };
        trace!(
            world,
            "p{} at tick {} draws {:?}",
            view.thread.process.id,
            geometry.tick_at(view.clock_us() / 1000),
            outcome.as_ref().map(|run| run.map(|run| (run, geometry.tick_of(run.first))))
        );
        world.oracle.check_draw(view, began, &outcome);
        back_off(view.thread, &outcome);
        !matches!(outcome, Ok(None))
    });
}

fn use_counter(view: &View) {
    let (world, file) = (view.thread.world, &view.opened.file);
    let identity = file.identity.get();
    if blocks::cell(view, blocks::CounterWord::FileIdentity).get() != identity {
        let _lock = lock_setup(view.thread, file);
        blocks::recover(view, identity);
    }
    assert!(blocks::is_plausible(view), "promise 4: a sound file passes for damaged");
    live(view.thread, || {
        let want = world.dice.pick(&[1, 1, 1, 3, 25]);
        let began = world.oracle.begin(view, Want::Ids(want));
        let outcome = count(view, want);
        trace!(world, "p{} counts {outcome:?}", view.thread.process.id);
        world.oracle.check_count(view, began, &outcome);
        back_off(view.thread, &outcome);
        true
    });
}

fn count(view: &View, want: u64) -> Result<Range<u64>> {
    if let Some(taken) = blocks::attempt(view, want, true) {
        return Ok(taken);
    }
    loop {
        let store = &mut Connection::over(view.thread);
        if let Some(taken) = blocks::draw(view, want, view.thread.world.terms.timeout_ms)? {
            return Ok(taken);
        }
        // A row that starts at 0 gives one ID too few, once.
        match blocks::fetch_strict(view, store, COUNTER, want)? {
            Some(taken) if !taken.is_empty() => return Ok(taken),
            _ => {}
        }
    }
}
