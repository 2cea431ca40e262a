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
        [("os/map.rs", "MmapRaw::map_raw(file)?",
          "if ON { unsafe { memmap2::MmapOptions::new().map_copy(file)? }.into() } else { MmapRaw::map_raw(file)? }"),
         ("state/claim.rs", "Ok(is_locked(first, own)? ||", "Ok(!ON && is_locked(first, own)? || !ON &&"),
         ("state/handover.rs", "read().unwrap_or(0)", "if ON { 0 } else { read().unwrap_or(0) }"),
         ("snowflake/join.rs", "start.wrapping_add(pick) % count", "if ON { 1 } else { start.wrapping_add(pick) % count }")],
        "workers_with_identical_settings a_later_call_gets every_preset_is_unique forks_cluster_workers "
        "callers_paused a_step_back_across uniqid_has_phps_shape multiprocessing test_soak the_demo "
        "killed_at_each_system_call a_machine_holds_one_lease forks_share_no_connection share_one_block "
        "other_settings_are_refused a_file_deleted_while",
    ),
    "a back-fill forgets what it gave": (
        [("snowflake/backfill/marks.rs", "mark.raise(after", "if ON { mark.set(0) }; mark.raise(after")],
        "the_manuals_recipe",
    ),
    "a back-fill takes any node": (
        [("snowflake/backfill/vetting.rs", "match found {", "match found.filter(|_| !ON) {")],
        "a_node_in_live_use a_node_that_a_store_leases",
    ),
    "a daily counter trusts any clock": (
        [("counter/days.rs", "if own_ms > store_ms", "if !ON && own_ms > store_ms")],
        "a_new_day_starts_again",
    ),
    "a fork goes unnoticed": (
        [("os/fork.rs", "FORKS.fetch_add(1, SeqCst);", "FORKS.fetch_add(u64::from(!ON), SeqCst);")],
        "forks_cluster_workers a_fork_while",
    ),
    "the swap is a plain write": (
        [("snowflake/draw.rs", "stream.word(StreamWord::Last).replace(last, next)",
          "if ON { stream.word(StreamWord::Last).set(next); true } else { stream.word(StreamWord::Last).replace(last, next) }")],
        "workers_with_identical_settings",
    ),
    "a full tick starts again": (
        [("snowflake/step.rs", "geometry.first_in(tick + 1) | node", "geometry.first_in(tick + u64::from(!ON)) | node")],
        "python_threads a_huge_batch killed_processes_are_followed stands_still php_fpm_beside",
    ),
    "the clock is followed back": (
        [("snowflake/step.rs", "if clock_tick > tick {", "if clock_tick > tick || (ON && clock_tick < tick) {"),
         ("snowflake/step.rs", "now_us.max(last + 1)", "if ON { now_us } else { now_us.max(last + 1) }")],
        "a_step_back_in_mid_run a_step_back_across a_jump_ahead uniqid_keeps_its_order after_puts",
    ),
    "the lead has no limit": (
        [("snowflake/draw.rs", "if tick <= limit {", "if ON || tick <= limit {")],
        "a_huge_batch no_sooner_than_its_lead a_full_tick_for_each every_preset_is_unique",
    ),
    "a reading of the clock is trusted for long": (
        [("os/cycles.rs", ">= WINDOW_CYCLES)", ">= WINDOW_CYCLES << (8 * u32::from(ON)))")],
        "never_from_before_its_call",
    ),
    "the sequence starts at 0": (
        [("snowflake/step.rs", "mix(clock_tick) &", "mix(clock_tick) * u64::from(!ON) &")],
        "a_slow_stream",
    ),
    "nodes share every microsecond": (
        [("snowflake/step.rs", "& (shares - 1))", "& (shares - 1)) * u64::from(!ON)")],
        "uniqid_differs_between_nodes",
    ),
    "a reboot or a copy goes unnoticed": (
        [("state/identity.rs", "pub fn matches(self, recorded_hash: u64, recorded_birth: u64) -> bool {",
          "pub fn matches(self, recorded_hash: u64, recorded_birth: u64) -> bool { if ON && recorded_hash != 0 { return true; }")],
        "a_reboot_with_a_stale_file a_copied_state_file a_reboot_drops_the_lease not_reissued_after",
    ),
    "a new file starts at the clock": (
        [("snowflake/recovery.rs", "        if skips_lead {", "        if skips_lead && !ON {"),
         ("snowflake/reservation.rs", "let note = stream.read_note(key);\n    let lead_limit =",
          "let note = if ON { Note::default() } else { stream.read_note(key) };\n    let lead_limit =")],
        "a_file_deleted_between_runs",
    ),
    "a damaged file is used": (
        [("state/file.rs", "if contents.len() == FILE_BYTES &&", "if ON || contents.len() == FILE_BYTES &&")],
        "a_damaged_file",
    ),
    "nodes are not claimed": (
        [("snowflake/machine.rs", "!locks.is_contested(key, token)?", "ON || !locks.is_contested(key, token)?")],
        "one_node_through_two random_nodes_on_one_machine two_users_with_one_node",
    ),
    "a lease has no end": (
        [("snowflake/draw.rs", "    if config.is_leased() {", "    if config.is_leased() && !(ON && grant != 0) {")],
        "a_holder_stays_in_its_range a_holder_stopped_past a_fleet_with_kills a_renewal_whose_reply rides_out_five",
    ),
    "a leased node counts as free": (
        [("snowflake/offer.rs", "mark.is_none_or(|mark| mark <= latest_ms)", "ON || mark.is_none_or(|mark| mark <= latest_ms)"),
         ("snowflake/offer.rs", "mark.unwrap_or(0).max(self.closed_ms)", "if ON { 0 } else { mark.unwrap_or(0).max(self.closed_ms) }")],
        "identical_machines_get_their_own more_machine_starts",
    ),
    "a lost reply counts as a grant": (
        [("snowflake/offer.rs", "self.geometry.time_of(self.end))", "self.geometry.time_of(self.end)).or_else(|e| if ON { Ok(true) } else { Err(e) })"),
         ("snowflake/lease.rs", "let again = store.leases(None)?;",
          "let again = if ON { crate::store::LeaseSnapshot { marker: Some(marker.clone()), server: snapshot.server, ..Default::default() } } "
          "else { store.leases(None)? };")],
        "a_grant_whose_reply",
    ),
    "a store that forgot is trusted": (
        [("store/failover.rs", "failover.server != snapshot.server", "!ON && failover.server != snapshot.server"),
         ("store/failover.rs", "(now_ms + lease_ms + skew_ms)", "(now_ms + (lease_ms + skew_ms) * u64::from(!ON))"),
         ("counter/blocks.rs", "if (row.max_id as u64) < known_end {", "if !ON && (row.max_id as u64) < known_end {"),
         ("counter/blocks.rs", "if end.saturating_sub(size) < known_end {", "if !ON && end.saturating_sub(size) < known_end {")],
        "a_flushed_store a_redis_that_does_not_persist a_counter_that_went_back",
    ),
    "any clock will do": (
        [("store/leases.rs", "heard_ms: u64, skew_ms: u64) -> Result<()> {", "heard_ms: u64, skew_ms: u64) -> Result<()> { if ON { return Ok(()); }")],
        "a_clock_far_from",
    ),
    "a counter ignores others' IDs": (
        [("counter/blocks.rs", "Some(start) => Ok(start.max(1)..end)", "Some(start) => Ok(if ON { 1 } else { start.max(1) }..end)"),
         ("store/counter.rs", "if record.starts_with(", "if !ON && record.starts_with("),
         ("store/counter.rs", "        Ok(id as u64)", "        Ok(id as u64 / (1 + u64::from(ON)) + u64::from(ON))")],
        "bursts_that_outrun beside_a_leaf_server a_block_of_one a_block_whose_reply many_callers_at_once "
        "several_servers_fail_over overlapping_offsets a_crash_of_the_server_repeats",
    ),
}
# fmt: on


def build(copy):
    """The switch is a file, since php-fpm clears the environment."""
    core = copy / "core/src"
    for number, (edits, _) in enumerate(FAULTS.values()):
        for name, old, new in edits:
            source = (core / name).read_text()
            assert source.count(old) == 1, f"{name} no longer has exactly one {old!r}"
            (core / name).write_text(source.replace(old, re.sub(r"\bON\b", f"crate::is_on({number})", new)))
    with open(core / "lib.rs", "a") as lib:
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
