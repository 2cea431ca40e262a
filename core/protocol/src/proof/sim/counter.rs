//! A process that draws from a counter.

use std::ops::Range;
use std::rc::Rc;

use super::host::{Opened, View};
use super::process::{Life, back_off};
use super::schedule::Thread;
use super::world::Kind;
use crate::counter::blocks;
use crate::proof::store::Connection;
use crate::stream::Start;
use uniflake_format::error::Result;

pub(super) fn main(thread: &Thread) {
    let (world, computer) = (thread.world, thread.computer());
    let file = Rc::clone(
        computer.counter_file.borrow_mut().get_or_insert_with(|| world.new_file(Kind::Counter)),
    );
    let rules = world.rules(computer.settings.get()[0]);
    let opened =
        Rc::new(Opened { kind: Kind::Counter, file, rules, start: Start::default(), dir: 0 });
    let view = View::new(thread, &opened);
    blocks::recover(&view, opened.file.identity());
    assert!(blocks::is_plausible(&view), "promise 4: a sound file passes for damaged");
    let mut life = Life::new(thread);
    while life.take_call() {
        let want = world.dice.pick(&[1, 1, 1, 3, 25]);
        let began = world.oracle.begin(&view, want);
        let outcome = count(&view, want);
        trace!(world, "p{} counts {outcome:?}", thread.process.id);
        world.oracle.check_count(&view, began, &outcome);
        back_off(thread, &outcome);
    }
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
        match blocks::fetch_strict(view, store, view.thread.world.guard, want)? {
            Some(taken) if !taken.is_empty() => return Ok(taken),
            _ => {}
        }
    }
}
