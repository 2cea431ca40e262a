//! A process that draws snowflakes: it finds its stream's file, joins it, and draws for a while.

use std::rc::Rc;

use super::host::{Opened, View};
use super::machine::Descriptor;
use super::oracle::Event;
use super::process::{Life, back_off};
use super::schedule::Thread;
use super::world::Kind;
use crate::error::{ErrorKind, Result};
use crate::snowflake::draw::{self, Call, Want};
use crate::snowflake::machine::{Claims, Key, Locks, MachineAccess};
use crate::snowflake::step::Run;
use crate::snowflake::streams::{self, FileName};
use crate::snowflake::wait::{self, Reserve};
use crate::snowflake::{Config, StreamAccess, StreamWord, join, recovery, reservation};
use crate::state::Atomic;

pub(super) fn main(thread: &Thread) {
    let (world, computer) = (thread.world, thread.computer());
    let dir = world.dice.roll(0..=computer.dirs.len() as u64 - 1) as usize;
    let is_released = computer.runs_release && !world.is_calm.get() && world.dice.one_in(2);
    let settings = match is_released {
        true => computer.released_settings,
        false => world.dice.pick(&computer.settings.get()),
    };
    let config = world.config(settings);
    let (mut life, mut former) = (Life::new(thread), None);
    // Each round is one joining, as in `Membership::join`.
    while life.take_call() {
        let opened = open(thread, dir, &config, is_released, former.clone());
        let is_first_use = former.as_ref().is_none_or(|former| !Rc::ptr_eq(former, &opened));
        trace!(
            world,
            "m{} p{} opens {:?} in directory {dir}, file {}, with {settings:?}{}",
            thread.process.computer,
            thread.process.id,
            opened.name,
            opened.file.inode,
            if is_released { ", as version 0.1.0" } else { "" }
        );
        let view = View::new(thread, &opened);
        let has_joined = match is_released {
            true => run_as_released(&view, &mut life).is_ok_and(|has_joined| has_joined),
            false => run(&view, is_first_use, &mut life),
        };
        assert!(has_joined || !world.is_calm.get(), "promise 4: refused, though nothing is wrong");
        world.oracle.count(Event::Joins, has_joined);
        world.oracle.count(Event::SideFiles, has_joined && opened.name != FileName::Main);
        world.oracle.count(Event::Refusals, !has_joined);
        if has_joined {
            former = Some(Rc::clone(&opened));
        } else if world.dice.one_in(2) {
            return;
        }
    }
}

/// The stream that the process has open already, if these settings still lead there.
fn open(
    thread: &Thread,
    dir: usize,
    config: &Config,
    is_released: bool,
    former: Option<Rc<Opened>>,
) -> Rc<Opened> {
    let (world, computer) = (thread.world, thread.computer());
    let read = |name| {
        thread.may_switch(4);
        Ok(computer.dirs[dir].find(name).map(|file| file.snapshot()))
    };
    let name = if is_released { FileName::Main } else { streams::locate(config, read).unwrap().0 };
    if let Some(former) = former.filter(|it| it.name == name && it.is_in_place(computer)) {
        return former;
    }
    let open = |name| {
        thread.may_switch(4);
        let file = computer.dirs[dir].find(name).unwrap_or_else(|| world.new_file(Kind::Generator));
        computer.dirs[dir].put(name, Rc::clone(&file));
        file
    };
    let main = (name != FileName::Main).then(|| open(FileName::Main));
    let new = Opened::new(Kind::Generator, open(name), config.clone());
    Rc::new(Opened { dir, name, main, ..new })
}

/// Joins, and draws until the process must join afresh or ends. False if it is refused.
fn run(view: &View, is_first_use: bool, life: &mut Life) -> bool {
    let world = view.thread.world;
    let mut claims = match join::join(view, is_first_use) {
        Ok(Ok(claims)) => claims,
        Ok(Err(_)) => return false,
        Err(error) => {
            let is_before_epoch = view.thread.computer().setbacks.get() > 0
                && matches!(error.kind(), ErrorKind::Clock | ErrorKind::Config);
            assert!(is_before_epoch, "promises 4 and 5: nothing calls for {error:?}");
            return false;
        }
    };
    let mut tick_read = None;
    loop {
        let has_claims = claims.locks().all(Locks::is_open);
        let mut reserve = |request| reservation::reserve(view, &mut claims, request);
        if !call(view, &mut tick_read, has_claims, &mut reserve) || !life.take_call() {
            return true;
        }
        if world.dice.one_in(world.lost_claim_odds) {
            lose_claims(view, &claims);
        }
    }
}

/// As when a PHP request ends, or a daemon closes all its descriptors.
fn lose_claims(view: &View, claims: &Claims<Descriptor>) {
    trace!(view.thread.world, "p{} loses its claims", view.thread.process.id);
    view.thread.world.oracle.count(Event::LostClaims, true);
    claims.locks().for_each(Descriptor::close);
}

/// Version 0.1.0 takes the main file over whenever it is idle. It holds its claims for good,
/// claims no leased node, and neither reads nor writes a note.
fn run_as_released(view: &View, life: &mut Life) -> Result<bool> {
    let (config, identity) = (view.config(), view.identity());
    let Some(on_file) = view.file_locks()? else { return Ok(false) };
    on_file.hold(Key::Settings, config.settings_token(identity))?;
    if on_file.is_contested(Key::Settings, config.settings_token(identity))? {
        return Ok(false);
    }
    let Some(setup_lock) = view.lock_setup()? else { return Ok(false) };
    let position = view.dir_identity()?;
    view.word(StreamWord::DirIdentity).set(position);
    let on_machine = view.machine_locks()?;
    on_machine.hold(Key::Position(position), identity.hash)?;
    let node = config.fixed_node().expect("these processes have set nodes");
    let Some(_claim) = view.claim(Key::Node(node), position)? else { return Ok(false) };
    let has_predecessor = on_machine.is_contested(Key::Position(position), identity.hash)?;
    recovery::recover(view, Some(node), has_predecessor);
    drop(setup_lock);
    if view.is_in_place() == Some(false) {
        return Ok(false);
    }
    recovery::wait_until(view, view.word(StreamWord::ResumeMs))?;
    let geometry = config.geometry();
    view.reservation().node.set(geometry.first_in(geometry.end_tick()) | geometry.place_node(node));
    view.thread.world.oracle.count(Event::ReleasedJoins, true);
    let mut tick_read = None;
    while call(view, &mut tick_read, true, &mut |_| Ok(false)) && life.take_call() {}
    Ok(true)
}

/// One call, by the same paths as the real one. False if the process must join afresh.
fn call(view: &View, tick_read: &mut Option<u64>, has_claims: bool, reserve: Reserve) -> bool {
    let (world, geometry) = (view.thread.world, view.config().geometry());
    let per_tick = geometry.max_sequence() + 1;
    let want = match world.dice.one_in(world.micro_odds) {
        true => Want::Micro,
        false => Want::Ids(world.dice.pick(&[1, 1, 1, 2, per_tick, per_tick])),
    };
    let began = world.oracle.begin(view, want);
    let is_fresh = *tick_read == Some(geometry.tick_at(view.clock_us() / 1000));
    let quick = (is_fresh && matches!(want, Want::Ids(1)))
        .then(|| draw::in_open_tick(view).map(|first| Run { first, count: 1 }));
    let outcome = match quick.flatten() {
        Some(run) => Ok(Some(run)),
        None => match draw::attempt(view, want, Call::NEW) {
            Ok((run, now_us)) => {
                if let Want::Ids(_) = want {
                    *tick_read = Some(geometry.tick_at(now_us / 1000));
                }
                Ok(Some(run))
            }
            Err(_) => wait::draw(view, want, reserve),
        },
    };
    trace!(
        world,
        "p{} at tick {} draws {:?}",
        view.thread.process.id,
        geometry.tick_at(view.clock_us() / 1000),
        outcome.as_ref().map(|run| {
            run.map(|run| (run, geometry.tick_of(run.first), geometry.node_of(run.first)))
        })
    );
    world.oracle.check_draw(view, began, has_claims, &outcome);
    back_off(view.thread, &outcome);
    !matches!(outcome, Ok(None))
}
