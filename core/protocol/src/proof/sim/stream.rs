//! A process that draws snowflakes: it opens its stream, and draws for a while.

use std::rc::Rc;

use super::host::{Mapped, Opened, View};
use super::machine::Visit;
use super::oracle::Event;
use super::process::{Life, back_off};
use super::schedule::Thread;
use super::world::Kind;
use crate::StateAccess;
use crate::stream::draw::{self, Run};
use crate::stream::{Stream, open, permit};

pub(super) fn main(thread: &Thread) {
    let (world, computer) = (thread.world, thread.computer());
    let dir = world.dice.roll(0..=computer.dirs.len() as u64 - 1) as usize;
    let settings = world.dice.pick(&computer.settings.get());
    let (rules, name) = (world.rules(settings), settings.stream_name());
    let (mut life, mut former) = (Life::new(thread), None::<Mapped>);
    while life.take_call() {
        let attempt = |_| {
            open::open(&Visit(thread, &computer.dirs[dir]), &rules, &name, former.as_ref())
                .transpose()
        };
        let Some(Ok((mapped, start))) = (0..16).find_map(attempt) else {
            assert!(!world.is_calm.get(), "promise 4: refused, though nothing is wrong");
            continue;
        };
        // It is outside the promises that a reboot loses the rows which a lease cannot get past.
        let has_rebooted = computer.stream_files().iter().any(|file| file.boot.get() != 0);
        if start.out_of_reach.is_some() && has_rebooted && !computer.always_leases {
            continue;
        }
        let (process, file) = (thread.process, Rc::clone(&mapped.file));
        trace!(
            world,
            "m{} p{} opens file {} in directory {dir} with {settings:?}, at {start:?}",
            process.computer,
            process.id,
            file.inode
        );
        world.oracle.count(Event::Openings, true);
        let opened =
            Rc::new(Opened { kind: Kind::Generator, file, rules: rules.clone(), start, dir });
        let (view, mut tick_read) = (View::new(thread, &opened), None);
        while call(&view, &mut tick_read) && life.take_call() {}
        former = Some(mapped);
    }
}

/// One call, by the same paths as the real one. False if the process must open its stream afresh.
fn call(view: &View, tick_read: &mut Option<u64>) -> bool {
    let (world, geometry) = (view.thread.world, view.rules().geometry());
    let per_tick = geometry.max_sequence() + 1;
    let want = world.dice.pick(&[1, 1, 1, 2, per_tick, per_tick]);
    let began = world.oracle.begin(view, want);
    let is_fresh = *tick_read == Some(geometry.tick_at(view.clock_us() / 1000));
    let quick = (is_fresh && want == 1).then(|| draw::in_open_tick(view)).flatten();
    let at_once = quick.map(|first| Run { first, count: 1 }).or_else(|| {
        let now_us = view.now_us();
        let run = draw::at_once(view, want, now_us)?;
        *tick_read = Some(geometry.tick_at(now_us / 1000));
        Some(run)
    });
    let outcome = at_once.map_or_else(|| permit::draw(view, want), |run| Ok(Some(run)));
    trace!(
        world,
        "p{} at tick {} draws {:?}",
        view.thread.process.id,
        geometry.tick_at(view.clock_us() / 1000),
        outcome.as_ref().map(|run| {
            run.map(|run| (run, geometry.tick_of(run.first), geometry.node_of(run.first)))
        })
    );
    world.oracle.check_draw(view, began, &outcome);
    back_off(view.thread, &outcome);
    !matches!(outcome, Ok(None))
}
