"""Removes each safeguard of the core in turn, and requires one of the core's tests to fail.

Every removal is written into one temporary copy, behind a switch, so the copy is compiled once.
The tests must pass with no switch on.
"""

import argparse
import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Far more than any check needs, so only a loop with no end reaches it.
CPU_LIMIT_S = 60
SWITCH = """
fn is_removed(safeguard: usize) -> bool {
    static REMOVED: std::sync::LazyLock<Option<usize>> =
        std::sync::LazyLock::new(|| std::env::var("REMOVED_SAFEGUARD").ok()?.parse().ok());
    *REMOVED == Some(safeguard)
}
"""
# A check's test program and filter. The quickest come first.
CHECKS = {
    "scenarios": ("uniflake", "proof::scenarios"),
    "simulation": ("uniflake", "proof::sim"),
    "loom": ("uniflake", "proof::model"),
    **{program: (program, "") for program in ("reconfigure", "state_file", "backfill", "presets")},
}


@dataclass
class Safeguard:
    """Each edit is a piece of the file, and what replaces the expression marked «thus» in it.

    An empty mark stands between statements. There the edit is run, and `EARLY` is its value in later edits.
    """

    file: str
    name: str
    edits: list[tuple[str, str]]


def in_file(file: str, *entries: tuple[str, ...]) -> list[Safeguard]:
    return [Safeguard(file, name, list(zip(rest[::2], rest[1::2], strict=True))) for name, *rest in entries]


# fmt: off
SAFEGUARDS = [
    *in_file(
        "snowflake/step.rs",
        ("a full tick takes no more", "«!last & geometry.sequence_mask != 0»", "true"),
        ("a run ends with its tick", "«want.min(geometry.max_sequence() - geometry.sequence_of(first) + 1)»",
         "want.min(geometry.max_sequence() + 1)"),
        ("only a later clock opens a tick", "if «clock_tick > tick»", "clock_tick != tick"),
        ("a later clock does open a tick", "if «clock_tick > tick»", "clock_tick > tick + 1"),
        ("the sequence starts scattered", "«mix(clock_tick)»", "0"),
        ("a microsecond follows the last", "«now_us.max(last + 1)»", "now_us.max(last)"),
        ("a node keeps to its microseconds", "«share.wrapping_sub(earliest)»", "0"),
    ),
    *in_file(
        "snowflake/backfill/lanes.rs",
        ("a lane only moves forward", "«*mark <= first_tick * width»",
         "*mark <= first_tick * width || *mark / width > last_tick"),
        ("lanes do not overlap", "«size - (size >> at)»", "0"),
        ("an ID stays within its row's second", "«place / width <= last_tick»", "true"),
    ),
    *in_file(
        "snowflake/backfill/marks.rs",
        ("a stale file skips to its ceilings", "if «!is_current»", "false"),
        ("a back-fill starts past after", "«geometry.tick_of(after) + 1»", "0"),
    ),
    *in_file(
        "snowflake/words.rs",
        ("closing a tick fills it", "«geometry.last_in(tick)»", "geometry.first_in(tick)"),
        ("closing a tick closes its microseconds",
         "«stream.word(StreamWord::LastMicro).raise(geometry.time_of(tick + 1) * 1000 - 1)»", ""),
        ("closing stops at the layout's end", "«tick.min(geometry.end_tick() - 1)»", "tick"),
    ),
    *in_file(
        "snowflake/draw.rs",
        ("the quick path swaps", "«stream.word(StreamWord::Last).replace(last, next)»",
         "stream.word(StreamWord::Last).raise(next); true"),
        ("an attempt swaps", "if «word.replace(last, run.last(stream.config().geometry()))»",
         "word.raise(run.last(stream.config().geometry())); true"),
        ("a microsecond is swapped", "if «own_word.replace(own, micro)»", "own_word.raise(micro); true"),
        ("so is the main file's", "«word.replace(main, micro)»", "word.raise(micro); true"),
        ("the word is read before the clock", "«» let last = word.get();", "stream.now_us()",
         "propose_ids(stream, last, «now_us», grant", "EARLY"),
        ("a file that was taken over is left", "if «stream.is_ours()» {", "true"),
        ("a slow call keeps its time", "geometry.tick_at(«now_us.min(call.began_us)» / 1000)", "now_us"),
        ("a new tick is admitted", "«admit(stream, tick, grant, call)?»", ""),
        ("a microsecond is admitted", "«admit(stream, geometry.tick_at(unix_ms), grant, call)?»", ""),
        ("a microsecond is admitted only once due",
         "«» let excess =", "admit(stream, geometry.tick_at(micro / 1000), grant, call)",
         "«micro.saturating_sub(now_us + config.micro_lead_ms() * 1000)»",
         "EARLY?; micro.saturating_sub(now_us + config.micro_lead_ms() * 1000)"),
        ("a share is reserved", "«unix_ms < reserved / SHARES»", "reserved != 0"),
        ("the lead limits a burst", "if «tick <= limit»", "tick <= limit + 1"),
        ("the lead limits microseconds", "if «excess == 0»", "true"),
        ("a closed tick is no clock set back", "«last >= limit_us + geometry.tick_ms * 1000»", "last > limit_us"),
        ("microseconds go on when the clock is set back", "«last >= limit_us + geometry.tick_ms * 1000»", "false"),
        ("skipped ticks are no clock set back", "«is_planned» ||", "false"),
        ("a served wait passes the lead", "«call.waited_for == Some(run.first)»", "false"),
        ("only if nobody else has", "«call.waited_for == Some(run.first)»", "call.waited_for.is_some()"),
        ("a served wait is for one microsecond", "«call.waited_for == Some(micro)»", "call.waited_for.is_some()"),
        ("only a clock set back is paced", "«last_tick > limit»", "true"),
        ("a clock set back costs no wait", "«last_tick > limit»", "false"),
        ("one tick for each of the clock's", "«before != beat»", "true"),
        ("the layout's end", "if «tick >= geometry.end_tick()»", "false"),
        ("the node is reserved", "«geometry.placed_node(reserved) != geometry.placed_node(grant)»", "false"),
        ("the reservation's end", "«tick >= geometry.tick_of(reserved)»", "reserved == 0"),
        ("the lease's end", "«tick.max(floor) >= geometry.tick_of(grant)»",
         "tick.max(floor) > geometry.tick_of(grant)"),
        ("a lease starts past its siblings", "if «tick < floor»", "false"),
        ("a lease is renewed ahead", "«tick >= stream.word(StreamWord::RenewAt).get()»", "false"),
        ("the ceiling", "«tick >= stream.word(StreamWord::DurableCeiling).get()»",
         "tick > stream.word(StreamWord::DurableCeiling).get()"),
        ("the ceiling is raised ahead", "|| «is_near()»", "false"),
    ),
    *in_file(
        "snowflake/wait.rs",
        ("a sleep cut short is not a served wait", "(«!is_early»)", "true"),
        ("a wait does not follow the clock", "«call.began_us = call.began_us.min(now_us)»", ""),
        ("the ceiling is synced", "«stream.sync()?»", "true"),
        ("a failed sync is an error", "«stream.sync()?»", "stream.sync().unwrap_or(true)"),
        ("a lost file is left", "«stream.sync()?»", "stream.sync()?; true"),
        ("the ceiling only rises", "«stream.word(StreamWord::PendingCeiling).raise(ceiling)»",
         "stream.word(StreamWord::PendingCeiling).set(ceiling)"),
        ("the ceiling is usable only once synced", "«» if !stream.sync()?",
         "stream.word(StreamWord::DurableCeiling).raise(ceiling)"),
        ("only the synced ceiling is usable", "DurableCeiling).raise(«ceiling»)",
         "stream.word(StreamWord::PendingCeiling).get()"),
        ("the others hear of a lost file", "«stream.word(StreamWord::DurableCeiling).set(0)»", ""),
        ("queueing has a deadline", "«queued_us += wait_us»", ""),
        ("raising has a limit", "«raises += 1»", ""),
    ),
    *in_file(
        "snowflake/recovery.rs",
        ("a reboot skips to the ceiling", "«word(StreamWord::PendingCeiling).get().saturating_sub(1)»", "0"),
        ("a split closing is waited for", "«geometry.tick_at(word(StreamWord::LastMicro).get() / 1000)»", "0"),
        ("a copy syncs its own ceiling", "«word(StreamWord::DurableCeiling).set(0)»", ""),
        ("a predecessor's users are allowed for", "if «has_predecessor»", "false"),
        ("a moved file drops its grant", "«is_current(stream.identity(), word)» &&", "true"),
        ("other settings drop the grant", "«word(StreamWord::NodeChoice) == stream.config().choice_hash»", "true"),
        ("a dropped grant is cleared", "«word(dropped).set(0)»", ""),
        ("a half-done takeover is redone", "«word(StreamWord::NodeChoice).set(0)»", ""),
        ("the identity is recorded last", "«» let mut closed", "word(StreamWord::FileIdentity).set(identity.hash)"),
        ("a set node skips a lost file's lead", "skips_lead = «config.owns_node()»", "false"),
        ("so does a random one among few", "«geometry.node_count() < MANY_NODES»", "false"),
        ("a lost file's microseconds are skipped", "«now_us + lead_ms * 1000»", "now_us"),
        ("microseconds stop at the layout's end", "«last_us».min", "u64::MAX"),
        ("a tick is closed before its node changes", "«» close_through(stream, closed); word(StreamWord::Grant)",
         "word(StreamWord::Grant).set(grant)"),
        ("a tick is closed when its grant is dropped", "else if «!keeps_grant»", "false"),
        ("a skipped ceiling is waited for", "«stream.sleep_us(us)»", "Ok(())"),
        ("a shorter lead is waited for", "«config.lead_ms < word(StreamWord::LeadMs).get()»", "false"),
        ("a clock set back is not waited for", "«(config.span_ticks + 2)»", "1 << 20"),
        ("words are in range", "«in_range» &&", "true"),
        ("words agree", "(«agree» ||", "true"),
    ),
    *in_file(
        "snowflake/lease.rs",
        ("a far clock is refused", "«snapshot.check_skew(asked_ms, stream.now_us() / 1000, config.skew_ms)?»", ""),
        ("the first lease is short", "None => «FIRST_LEASE_MS»", "config.lease_ms"),
        ("a lease grows", "saturating_mul(«GROWTH»)", "1"),
        ("no lease passes the horizon", "length_ms).min(«horizon_ms»)", "u64::MAX"),
        ("no lease is longer than the store grants", "«config.lease_ms.min(store.lease_ms)»", "config.lease_ms"),
        ("a standby lease is short", "«store_ms + pool.standby_ms»", "u64::MAX"),
        ("a lease covers its tick", "if «end_by(horizon_ms) <= tick»", "false"),
        ("a mark never goes back", "if «offer.end <= geometry.tick_of(grant)»", "false"),
        ("the server is read again", "«again.server != snapshot.server»", "false"),
        ("the marker is read again", "«again.marker()? != marker»", "false"),
        ("the time before a lease is closed", "«close_through(stream, before_start)»", ""),
        ("it is closed before the grant appears", "«» if let Some(before_start)",
         "stream.word(StreamWord::Grant).raise(geometry.first_in(offer.end) | geometry.place_node(node))"),
        ("failed renewals back off", "«pause.max(1)»", "1"),
    ),
    *in_file(
        "snowflake/offer.rs",
        ("only a node in the pool is renewed", "«self.nodes.contains(&node)»", "true"),
        ("an ended lease is not written back", "«end_ms > self.snapshot.now_ms + SERVER_SKEW_MS»", "true"),
        ("the servers' clocks may differ", "now_ms + «SERVER_SKEW_MS»", "0"),
        ("a running lease is written back", "if «is_running» &&", "false"),
        ("writing back lowers no mark", "«mark <= end_ms»", "true"),
        ("a forgotten lease is not renewed", "«end_ms >= self.closed_ms»", "true"),
        ("a renewal that lost is none", "«self.move_mark(store, node, Some(end_ms))?»",
         "self.move_mark(store, node, Some(end_ms))?; true"),
        ("a renewal without a reply is none", "return «self.move_mark(store, node, mark)»;",
         "self.move_mark(store, node, mark).or(Ok(true))"),
        ("a node that was lost is not taken", "if «self.move_mark(store, node, mark)?»",
         "self.move_mark(store, node, mark)?; true"),
        ("a node in use is not taken", "«mark <= latest_ms»", "true"),
        ("a claimed node is not leased", "«(neighbours.is_claimed)(node)?»", "false"),
        ("the store's clock judges expiry", ".min(«self.snapshot.now_ms»)", "u64::MAX"),
        ("a lease starts within the lead", "«self.latest_start.min(self.end - 1)»", "self.end - 1"),
        ("closed nodes are refused", "if «self.closed_ms > latest_ms»", "false"),
        ("a lease starts at the mark", "«mark.unwrap_or(0)»", "0"),
        ("a lease starts at the closing's end", ".max(«self.closed_ms»)", "0"),
        ("the start is rounded up", "«start_ms.saturating_sub(geometry.epoch_ms).div_ceil(geometry.tick_ms)»",
         "geometry.tick_at(start_ms)"),
    ),
    *in_file(
        "store/failover.rs",
        ("another server closes the store", "«failover.server != snapshot.server»", "false"),
        ("so does a marker that goes back", "|| «has_gone_back»", "false"),
        ("so does a lost mark", "«lost_lease.is_some()»", "false"),
        ("standby nodes close too", "«failover.standby_ms.max(standby_ms)»", "failover.standby_ms"),
        ("a released store is not trusted at once", "«now_ms >= failover.trusted_ms»", "true"),
        ("nor is one with a long standby lease", "«until_ms > latest_ms»", "false"),
    ),
    *in_file(
        "state/refill.rs",
        ("a stale turn is taken", "«holder.abs_diff(turn) > stale_ms»", "false"),
        ("a turn is given up", "«state.word_at(self.turn_word).replace(self.turn, 0)»", "false"),
        ("waiting for the store has a deadline", "if «left_ms == 0»", "false"),
        ("a still clock does not put it off", ".clamp(«POLL_US»,", "0"),
    ),
    *in_file(
        "counter/blocks.rs",
        ("a moved file drops its blocks", "«state.word_at(index).set(0)»", ""),
        ("a counter swaps", "if «word(state, CounterWord::Next).replace(next, taken.end)»",
         "word(state, CounterWord::Next).raise(taken.end); true"),
        ("a run ends with its block", "«end.min(next + want)»", "next + want"),
        ("the spare's end is read first", "«» let end = word(state, CounterWord::SpareEnd).get();",
         "word(state, CounterWord::SpareStart).get()", "let start = «word(state, CounterWord::SpareStart).get()»",
         "EARLY"),
        ("a spare without its end is not used", "if «start >= end» ||", "false"),
        ("it does not block the next", "«word(state, CounterWord::Next).raise(end)»", ""),
        ("a block's start comes before its end", "«» word(state, CounterWord::Next).raise(start);",
         "word(state, CounterWord::End).raise(end)"),
        ("the next ID only rises", "«word(state, CounterWord::Next).raise(start)»",
         "word(state, CounterWord::Next).set(start)"),
        ("a spare's start comes before its end", "«» word(state, CounterWord::SpareStart).raise",
         "word(state, CounterWord::SpareEnd).raise(block.end)"),
        ("a late block does not lower the start", "«word(state, CounterWord::SpareStart).raise(block.start)»",
         "word(state, CounterWord::SpareStart).set(block.start)"),
        ("the next block is fetched ahead", "«fetch_ahead(state, taken.end, timeout_ms)»", ""),
        ("lost writes are refused", "«(row.max_id as u64) < known_end»", "false"),
        ("a strict counter drops its blocks",
         "«word(state, CounterWord::Next).raise(word(state, CounterWord::SpareEnd).get())»", ""),
        ("the last block is cut short", "«size.min(MAX_ID - row.max_id as u64)»", "size"),
        ("0 is no ID", "«start.max(1)»", "start"),
    ),
    *in_file(
        "snowflake/join.rs",
        ("users agree on the settings", "«on_file.is_contested(Key::Settings, settings)?»", "false"),
        ("damaged words are refused", "«!is_plausible(config, identity, word)»", "false"),
        ("a predecessor is looked for", "«on_machine.is_contested(Key::Position(position), identity.hash)?»", "false"),
        ("a successor is looked for", "«stream.is_in_place() == Some(false)»", "false"),
        ("a new stream starts past its siblings", "«pass_siblings(stream, &siblings)»", ""),
        ("after= is passed", "«close_through(stream, config.geometry().tick_of(after))»", ""),
        ("a new user waits for the clock", "«recovery::wait_until(stream, stream.word(StreamWord::ResumeMs))?»", "0"),
        ("a side file has its own token", "«mix(dir_identity ^ hash)»", "dir_identity"),
    ),
    *in_file(
        "snowflake/machine.rs",
        ("a node has one file", "«locks.is_contested(key, token)?»", "false"),
    ),
    *in_file(
        "snowflake/reservation.rs",
        ("lost claims are taken again", "«!claims.locks().all(Locks::is_open)»", "false"),
        ("a lost file reserves nothing", "_ if «!is_in_place»", "false"),
        ("a node's note is passed", "span_ticks { «skip_through(stream, used)»", ""),
        ("so is a sibling's from far ahead", "«is_confirmed(stream, note)»", "false"),
        ("a node's note is written",
         "«write_note(stream, key, holder, stream.word(StreamWord::NodeReservedMs), geometry.time_of(end))»", ""),
        ("a reservation ends within the lead", "«lead_limit.min(tick + config.span_ticks)»",
         "tick + 4 * config.span_ticks"),
        ("a share's note is passed", "«stream.directory_word(StreamWord::LastMicro).raise(used_ms * 1000 - 1)»", ""),
        ("a slow writer does not lower a note", "«latest.raise(ms)»", "latest.set(ms)"),
    ),
    *in_file(
        "snowflake/handle.rs",
        ("order is kept across a deleted file",
         "«close_through(&*self.membership.state, self.config().geometry().tick_of(last))»", ""),
    ),
    *in_file(
        "state/file.rs",
        ("the header is checked", "«contents.starts_with(&header(subject))»", "true"),
        ("a copy is told by its inode", "id.device, «id.inode»", "0"),
    ),
    *in_file("os/cycles.rs", ("the clock is read near a tick's end", "«left_us() > MARGIN_US»", "true")),
]
# fmt: on


def insertions(source: str, number: int, safeguard: Safeguard) -> list[tuple[int, int, str]]:
    """Where to insert what. The second number nests marks that start or end at the same place."""
    switch, found = f"crate::is_removed({number})", []
    for piece, replacement in safeguard.edits:
        before, marked, after = (r"\s*".join(map(re.escape, part.split())) for part in re.split("[«»]", piece))
        matches = list(re.finditer(rf"{before}\s*({marked})\s*{after}", source))
        if len(matches) != 1:
            sys.exit(f"{safeguard.file} has {len(matches)} places like {piece}; bring this list up to date")
        start, end = matches[0].span(1)
        replacement = replacement.replace("EARLY", f"early_{number}.unwrap()")
        if marked:
            found.append((start, start - end, f"(if {switch} {{ {replacement} }} else {{ "))
            found.append((end, end - start, " })"))
        else:
            found.append((start, -len(source), f"let early_{number} = {switch}.then(|| {replacement});"))
    return found


def write_copy(copy: Path) -> None:
    ignore = shutil.ignore_patterns(".git", "target", "build", "dist", "node_modules", "vendor")
    shutil.copytree(ROOT, copy, ignore=ignore, symlinks=True)
    by_file = defaultdict(list)
    for number, safeguard in enumerate(SAFEGUARDS):
        path = copy / "core/src" / safeguard.file
        by_file[path] += insertions(path.read_text(), number, safeguard)
    for path, found in by_file.items():
        source = path.read_text()
        for at, _, text in sorted(found, reverse=True):
            source = source[:at] + text + source[at:]
        path.write_text(source)
    with (copy / "core/src/lib.rs").open("a") as library:
        library.write(SWITCH)


def compile_tests(copy: Path) -> dict[str, str]:
    command = ["cargo", "test", "--release", "-puniflake", "--no-default-features", "--no-run", "--message-format=json"]
    environment = {"CARGO_TARGET_DIR": str(ROOT / "build/mutants"), **os.environ}
    result = subprocess.run(command, cwd=copy, env=environment, stdout=subprocess.PIPE, check=False)
    messages = [json.loads(line) for line in result.stdout.splitlines()]
    if result.returncode:
        reports = [message["message"] for message in messages if "message" in message]
        sys.exit("".join(report["rendered"] for report in reports if report["level"] == "error"))
    built = [message for message in messages if message.get("executable")]
    return {message["target"]["name"]: shutil.copy(message["executable"], copy) for message in built}


def passes(program: str, test_filter: str, removed: int | None) -> bool:
    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_LIMIT_S, CPU_LIMIT_S))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    environment = {**os.environ, "REMOVED_SAFEGUARD": str(removed), "RUST_BACKTRACE": "0"}
    output = None if removed is None else subprocess.DEVNULL
    command = [program, "--quiet", test_filter]
    return not subprocess.run(command, env=environment, stdout=output, stderr=output, preexec_fn=limit).returncode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="remove only the safeguards whose file or name holds one of these")
    parser.add_argument("--every-check", action="store_true", help="go on after the first check that fails")
    options = parser.parse_args()
    caught_by, outcomes = Counter[str](), []
    with tempfile.TemporaryDirectory() as scratch:
        write_copy(Path(scratch, "uniflake"))
        programs = compile_tests(Path(scratch, "uniflake"))
        for check, (program, test_filter) in CHECKS.items():
            if not passes(programs[program], test_filter, None):
                sys.exit(f"{check} fails with every safeguard in place")
        for number, safeguard in enumerate(SAFEGUARDS):
            label = f"{safeguard.file}: {safeguard.name}"
            if options.only and not any(text in label for text in options.only):
                continue
            failed: list[str] = []
            for check, (program, test_filter) in CHECKS.items():
                if (options.every_check or not failed) and not passes(programs[program], test_filter, number):
                    failed.append(check)
            print(f"{label:72} {', '.join(failed) or 'NOT NOTICED'}", flush=True)
            caught_by.update(failed)
            outcomes.append(bool(failed))
    print(f"{sum(outcomes)} of {len(outcomes)} removals made a test fail: {dict(caught_by)}")
    sys.exit(0 if outcomes and all(outcomes) else 1)


if __name__ == "__main__":
    main()
