//! The rows that counters keep in a store, whose names are a stored format.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use super::assert_refused;
use crate::Atomic;
use crate::counter::{CounterRow, CounterStore, Guard, History};
use crate::proof::store::COUNTER;
use uniflake_format::error::{ErrorKind, Result};

/// A table that ignores the case of names. With `IS_WHOLE`, it can do more than it must.
#[derive(Default)]
struct Table<const IS_WHOLE: bool> {
    counters: BTreeMap<String, u64>,
    records: BTreeMap<String, String>,
}

macro_rules! counter_store {
    ($kind:ty { $($more:item)* }) => {
        impl CounterStore for $kind {
            fn counters(&mut self, name: Option<&str>) -> Result<Vec<CounterRow>> {
                let found = self.counters.get_key_value(&name.unwrap().to_lowercase());
                let row = |(name, &id): (&String, &u64)| CounterRow { name: name.clone(), max_id: id as i64, step: 1 };
                Ok(found.map(row).into_iter().collect())
            }

            fn create_blocks(&mut self, name: &str, start: u64, _: u64) -> Result<bool> {
                Ok(*self.counters.entry(name.into()).or_insert(start) == start)
            }

            fn add(&mut self, _: &str, _: u64) -> Result<Option<u64>> {
                unreachable!("nothing is drawn here")
            }

            $($more)*
        }
    };
}

counter_store!(Table<false> {});
counter_store!(Table<true> {
    fn raise(&mut self, name: &str, max_id: u64) -> Result<()> {
        self.counters.entry(name.into()).and_modify(|it| *it = max_id.max(*it));
        Ok(())
    }

    fn record(&mut self, key: &str) -> Result<Option<String>> {
        Ok(self.records.get(key).cloned())
    }

    fn swap_record(&mut self, key: &str, _: Option<&str>, to: &str) -> Result<bool> {
        self.records.insert(key.into(), to.into());
        Ok(true)
    }

    fn wait_for_replicas(&mut self, _: u64, limit: Duration) -> Result<()> {
        assert_eq!(limit, Duration::from_secs(1));
        Ok(())
    }
});

const VOUCHED: Guard = Guard { is_vouched_for: true, ..COUNTER };

#[test]
fn a_record_and_a_recovery_lie_under_their_stored_names() {
    let mut table = Table::<true>::default();
    VOUCHED.create(&mut table, 1, 1).unwrap();
    assert_eq!(table.spelling("ORDERS").unwrap(), "orders");
    assert_eq!(table.recovered_past("orders").unwrap(), 0);
    let waiting = Guard { replicas: 1, timeout: Duration::from_secs(3), ..VOUCHED };
    [70, 50].into_iter().for_each(|past| waiting.recover(&mut table, past).unwrap());
    assert_eq!(table.recovered_past("orders").unwrap(), 70);
    let rows = [("orders".into(), 71), ("uniflake recovered\t579aad861f17d7e8".into(), 70)];
    assert_eq!(table.counters, rows.into());
    assert_eq!(Vec::from_iter(table.records.keys()), ["uniflake record\t579aad861f17d7e8"]);
}

#[test]
fn a_missing_counter_leaves_no_record_and_is_a_loss_to_a_machine_that_drew_from_it() {
    let [seen, lost, born] = <[AtomicU64; 3]>::default();
    let (mut table, history) =
        (Table::<true>::default(), History { seen: &seen, lost: &lost, born: &born });
    let draw = |table: &mut Table<true>| VOUCHED.run(table, &history, || {}, |_| Ok(()));
    assert_refused(draw(&mut table), ErrorKind::Store, "there is no counter");
    assert!(table.records.is_empty() && !history.has_loss());
    seen.set(101);
    assert_refused(draw(&mut table), ErrorKind::Store, "up to 100");
    // The store is told, and keeps that when the counter is created again.
    VOUCHED.create(&mut table, 1, 1).unwrap();
    assert!(table.records.values().next().unwrap().ends_with("lost=101"));
}

#[test]
fn a_store_refuses_what_it_cannot_do() {
    let mut table = Table::<false>::default();
    let results = [
        table.raise("orders", 1),
        table.now_ms().map(drop),
        table.copy(None).map(drop),
        table.swap_record("key", None, "text").map(drop),
        table.confirm(1, Duration::ZERO),
        table.create_direct("orders", 1).map(drop),
        table.draw("orders", 1).map(drop),
        table.recover_direct("orders", 1),
        table.direct_recovered_past("orders").map(drop),
    ];
    results.into_iter().for_each(|result| assert_refused(result, ErrorKind::Config, "this store"));
    assert_eq!(table.record("key").unwrap(), None);
}

#[test]
fn a_row_must_have_a_step_and_may_start_at_0() {
    let is_ok =
        |(max_id, step)| CounterRow { name: "orders".into(), max_id, step }.checked().is_ok();
    assert_eq!([(0, 1), (-1, 1), (0, 0)].map(is_ok), [true, false, false]);
}
