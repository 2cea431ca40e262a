"""Breaks the generator in one way after another, and requires the tests that use real processes to notice.

Every fault is written into one temporary copy, behind a switch, so the copy is compiled once. Arguments pick
faults or tests by name.
"""

# ruff: noqa: E501

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from support import ROOT, TARGET, clean_env, run, snapshot_repo

# Each fault: its edits of the core (file, text, what replaces it, with ON for the switch), and the tests that must fail.
# fmt: off
FAULTS = {
    "each process keeps its own last ID": (
        [("src/os/map.rs", "MmapRaw::map_raw(file)?",
          "if ON { unsafe { MmapOptions::new().map_copy(file)? }.into() } else { MmapRaw::map_raw(file)? }"),
         ("protocol/src/stream/words.rs", "self.word(Word::Seed).get() ^", "if ON { return 1; } self.word(Word::Seed).get() ^")],
        "workers_with_identical_settings a_later_call_gets every_preset_is_unique forks_cluster_workers "
        "callers_paused a_step_back_across multiprocessing test_soak the_demo a_machine_holds_one_lease share_one_block",
    ),
    "a back-fill forgets what it gave": (
        [("src/snowflake/backfill/marks.rs", "mark.raise(after", "if ON { mark.set(0) }; mark.raise(after")],
        "the_manuals_recipe",
    ),
    "a back-fill takes any node": (
        [("src/snowflake/backfill/vetting.rs", "match found {", "match found.filter(|_| !ON) {")],
        "a_node_in_live_use a_node_that_a_store_leases",
    ),
    "a daily counter trusts any clock": (
        [("src/counter/days.rs", "if own_ms > store_ms", "if !ON && own_ms > store_ms")],
        "a_new_day_starts_again",
    ),
    "a fork goes unnoticed": (
        [("src/os/fork.rs", "FORKS.fetch_add(1, SeqCst);", "FORKS.fetch_add(u64::from(!ON), SeqCst);")],
        "forks_cluster_workers a_fork_while",
    ),
    "the swap is a plain write": (
        [("protocol/src/stream/draw.rs", "stream.word(Word::Last).replace(last, next)",
          "if ON { stream.word(Word::Last).set(next); true } else { stream.word(Word::Last).replace(last, next) }")],
        "workers_with_identical_settings",
    ),
    "a full tick starts again": (
        [("protocol/src/stream/draw.rs", "earliest.max(last_tick + 1)", "earliest.max(last_tick + u64::from(!ON))")],
        "python_threads a_huge_batch stands_still",
    ),
    "a clock that comes back is not followed": (
        [("protocol/src/stream/history.rs", "&& clock_tick > 0", "&& !ON && clock_tick > 0")],
        "returns_from_far_ahead leaves_no_trace",
    ),
    "a sealed file's ticks are used again": (
        [("protocol/src/stream/open.rs", "(!range.is_empty())", "(!ON && !range.is_empty())"),
         ("protocol/src/stream/draw.rs", "mix(stream.holder() ^ tick)", "mix((stream.holder() * u64::from(!ON)) ^ tick)")],
        "returns_from_far_ahead",
    ),
    "the lead has no limit": (
        [("protocol/src/stream/permit.rs", "if tick > limit &&", "if !ON && tick > limit &&")],
        "a_huge_batch no_sooner_than_its_lead a_full_tick_for_each every_preset_is_unique",
    ),
    "a reading of the clock is trusted for long": (
        [("src/os/cycles.rs", ">= WINDOW_CYCLES)", ">= WINDOW_CYCLES << (8 * u32::from(ON)))")],
        "never_from_before_its_call",
    ),
    "the sequence starts at 0": (
        [("protocol/src/stream/draw.rs", "if is_burst ||", "if ON || is_burst ||")],
        "a_slow_stream",
    ),
    "shares overlap": (
        [("protocol/src/stream/shares.rs", "(offset + mix(tick)", "(offset * u64::from(!ON) + mix(tick)")],
        "uniqid_differs_between_nodes never_share_a_uniqid",
    ),
    "shares do not rotate": (
        [("protocol/src/stream/shares.rs", "% TICK_US) % TICK_US", "% TICK_US * u64::from(!ON)) % TICK_US")],
        "the_last_digits_vary",
    ),
    "a reboot or a copy goes unnoticed": (
        [("protocol/src/identity.rs", "        recorded == own ||", "        (ON && recorded != 0) || recorded == own ||"),
         ("protocol/src/identity.rs", "        place == self.place &&", "        (ON && place != 0) || place == self.place &&")],
        "a_reboot_with_a_stale_file a_copied_state_file a_reboot_drops_the_lease not_reissued_after",
    ),
    "other streams' rows are ignored": (
        [("protocol/src/stream/table.rs", ".filter(|row| row.holder != holder)", ".filter(|row| !ON && row.holder != holder)")],
        "one_node_through_two one_node_with_two_leads two_users_take_turns share_only_a_state_directory",
    ),
    "a lost row goes unnoticed": (
        [("protocol/src/stream/table.rs", "if changed_ms <= now_ms &&", "if !ON && changed_ms <= now_ms &&")],
        "meddles_with_the_table removes_one_users_rows",
    ),
    "another user's file is trusted": (
        [("src/snowflake/table.rs", "if !os::is_own_file(", "if !ON && !os::is_own_file(")],
        "made_in_ones_name",
    ),
    "old files are not read": (
        [("src/snowflake/migration.rs", "carry_over(dir, rules, &old)?;", "if !ON { carry_over(dir, rules, &old)?; }")],
        "migrate_one_directory_at_once",
    ),
    "a damaged file is used": (
        [("src/state/file.rs", "if contents.len() == FILE_BYTES &&", "if ON || contents.len() == FILE_BYTES &&")],
        "a_damaged_file",
    ),
    "a lease has no end": (
        [("protocol/src/lease/obtain.rs", "    if tick >= geometry.tick_of(lease) {",
          "    if ON && lease != 0 { return Ok(Some((geometry.node_of(lease), u64::MAX))); }\n    if tick >= geometry.tick_of(lease) {")],
        "a_holder_stays_in_its_range a_holder_stopped_past a_renewal_whose_reply",
    ),
    "a leased node counts as free": (
        [("protocol/src/lease/offer.rs", "mark.is_none_or(|mark| mark <= latest_ms)", "ON || mark.is_none_or(|mark| mark <= latest_ms)"),
         ("protocol/src/lease/offer.rs", "mark.unwrap_or(0).max(self.closed_ms)", "if ON { 0 } else { mark.unwrap_or(0).max(self.closed_ms) }")],
        "identical_machines_get_their_own more_machine_starts",
    ),
    "a lost reply counts as a grant": (
        [("protocol/src/lease/offer.rs", "rules.geometry().time_of(self.end))", "rules.geometry().time_of(self.end)).or_else(|e| if ON { Ok(true) } else { Err(e) })"),
         ("protocol/src/lease/obtain.rs", "let again = store.leases(None)?;",
          "let again = if ON { super::LeaseSnapshot { marker: Some(marker.clone()), server: snapshot.server, ..Default::default() } } "
          "else { store.leases(None)? };")],
        "a_grant_whose_reply",
    ),
    "a store that forgot is trusted": (
        [("protocol/src/lease/failover.rs", "failover.server != snapshot.server", "!ON && failover.server != snapshot.server"),
         ("protocol/src/lease/failover.rs", "let floor_ms = kept.last_end_ms(now_ms, fixed)", "let floor_ms = (kept.last_end_ms(now_ms, fixed) * u64::from(!ON))"),
         ("protocol/src/counter/blocks.rs", "let seen = history.seen.get();", "let seen = if ON { 0 } else { history.seen.get() };"),
         ("protocol/src/counter/guard.rs", "if !stored.is_whole_on(copy) {", "if !ON && !stored.is_whole_on(copy) {")],
        "an_emptied_store_heals recovery_waits_in_full restarts_from_a_snapshot a_new_machine_repeats_nothing",
    ),
    "any clock will do": (
        [("protocol/src/lease/store.rs", "heard_ms: u64, skew_ms: u64) -> Result<()> {", "heard_ms: u64, skew_ms: u64) -> Result<()> { if ON { return Ok(()); }")],
        "a_clock_far_from",
    ),
    "a counter ignores others' IDs": (
        [("protocol/src/counter/blocks.rs", "Ok(Some(start.max(1)..end))", "Ok(Some(if ON { 1 } else { start.max(1) }..end))"),
         ("src/store/counter.rs", "if record.starts_with(", "if !ON && record.starts_with("),
         ("src/store/counter.rs", "        Ok(id as u64)", "        Ok(id as u64 / (1 + u64::from(ON)) + u64::from(ON))")],
        "bursts_that_outrun beside_a_leaf_server a_block_of_one a_block_whose_reply many_callers_at_once "
        "several_servers_fail_over overlapping_offsets a_crash_of_the_server_repeats",
    ),
}
# fmt: on


def build(copy):
    """The switch is a file, since php-fpm clears the environment."""
    core = copy / "core"
    for number, (edits, _) in enumerate(FAULTS.values()):
        for name, old, new in edits:
            source = (core / name).read_text()
            assert source.count(old) == 1, f"{name} no longer has exactly one {old!r}"
            (core / name).write_text(source.replace(old, re.sub(r"\bON\b", f"crate::is_on({number})", new)))
    for name in ("src/lib.rs", "protocol/src/lib.rs"):
        with open(core / name, "a") as lib:
            lib.write(
                "fn is_on(fault: usize) -> bool { static FAULT: std::sync::LazyLock<usize> = std::sync::LazyLock::new("
                f'|| std::fs::read_to_string("{copy}/fault").unwrap().parse().unwrap()); *FAULT == fault }}'
            )
    (copy / "target").mkdir()
    run("cp", "-a", TARGET / "release", copy / "target")
    (copy / "tests/node_modules").symlink_to(ROOT / "tests/node_modules")
    run("sh", "-c", "cargo build --release --workspace --all-targets && scripts/place", cwd=copy, env=environment(copy))


def environment(copy):
    return clean_env(CARGO_TARGET_DIR=copy / "target", PYTHONPATH=copy / "python")


def main(copy):
    copy.chmod(0o755)
    build(snapshot_repo(copy))
    unnoticed = 0
    for number, (fault, (_, tests)) in enumerate(FAULTS.items()):
        (copy / "fault").write_text(str(number))
        for test in [test for test in tests.split() if not sys.argv[1:] or {fault, test} & {*sys.argv}]:
            paths = [*copy.glob("tests/test_*.py"), "tests/stores"]
            command = [sys.executable, "-m", "pytest", "-xq", "--tb=line", "--timeout=100", "-k", test, *paths]
            done = subprocess.run(command, cwd=copy, env=environment(copy), capture_output=True, text=True)
            has_failed = done.returncode == 1 and "1 failed" in done.stdout
            print(f"{'noticed' if has_failed else 'UNNOTICED':<10}{fault}: {test}", flush=True)
            unnoticed += not has_failed
    return unnoticed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        sys.exit(main(Path(directory)))
