//! Seeded property tests for `compose`, `@` fields, dated IDs, daily numbers and public IDs.

use std::collections::HashSet;

use aes::Aes128;
use fastrand::Rng;
use fpe::ff1::{FF1, FlexibleNumeralString};
use uniflake::internal::{daily_text, from_unix_ms, unix_ms};
use uniflake::{
    DailyCounter, ErrorKind, IdGenerator, Layout, PublicIds, Result, Settings, compose, from_dated,
    parse_time, to_dated,
};

const SYMBOLS: &str = "0123456789abcdefghjkmnpqrstvwxyz";

/// A node, a sequence and an `@` field, in any order and of any small width.
fn sharded(rng: &mut Rng) -> Layout {
    let mut fields =
        ["sequence", "rack", "host", "@shard"].map(|name| (name, rng.u32(1..=5))).to_vec();
    rng.shuffle(&mut fields);
    fields.insert(0, ("time", 43));
    Layout::new(rng.u64(..1 << 40), rng.choice([1, 7, 10]).unwrap(), &fields).unwrap()
}

fn layouts(rng: &mut Rng) -> Vec<Layout> {
    Layout::presets().chain((0..200).map(|_| sharded(rng))).collect()
}

fn any_id(rng: &mut Rng, layout: &Layout) -> u64 {
    rng.u64(layout.first_timed_id()..=layout.id_range_at(layout.last_unix_ms() as i64).unwrap().1)
}

fn is_refused<T>(result: Result<T>) -> bool {
    result.is_err_and(|error| error.kind() == ErrorKind::InvalidInput)
}

#[test]
fn compose_is_the_inverse_of_decode() {
    let rng = &mut Rng::with_seed(1);
    for layout in layouts(rng) {
        for _ in 0..50 {
            let parts = layout.decode(any_id(rng, &layout)).unwrap();
            let named = parts.fields().filter(|&(name, _)| name != "sequence");
            let named = named.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>();
            let of = |node: String| compose(parts.time(), node, parts.sequence(), Some(&layout));
            assert_eq!(of(named.join(",")).unwrap(), parts.id(), "{layout}");
            match layout.call_field() {
                None => assert_eq!(of(parts.node().to_string()).unwrap(), parts.id(), "{layout}"),
                Some(_) => assert!(is_refused(of(parts.node().to_string())), "{layout}"),
            }
        }
    }
}

#[test]
fn ids_for_a_value_hold_it_and_keep_their_order() {
    let (rng, dir) = (&mut Rng::with_seed(2), tempfile::tempdir().unwrap());
    for _ in 0..40 {
        let layout = sharded(rng);
        let settings = Settings::new().layout(&layout).node("random").state_dir(dir.path());
        let generator = IdGenerator::new(&settings.max_lead_ms(2000)).unwrap();
        let field = layout.call_field().unwrap();
        let (mut all, mut latest) = (Vec::new(), vec![0; 1 << field.bits]);
        for _ in 0..40 {
            let value = rng.u64(..1 << field.bits);
            let mut ids = generator.next_ids_for(value, rng.usize(..4)).unwrap();
            ids.push(generator.next_id_for(value).unwrap());
            for id in ids {
                let parts = layout.decode(id).unwrap();
                assert!(parts.fields().any(|field| field == ("shard", value)), "{layout}");
                assert_eq!(Some(parts.node()), generator.status().unwrap().node, "{layout}");
                assert!(std::mem::replace(&mut latest[value as usize], id) < id, "{layout}");
                all.push(id);
            }
        }
        assert!(field.shift > 0 || all.is_sorted(), "{layout}");
        assert_eq!(all.iter().collect::<HashSet<_>>().len(), all.len(), "{layout}");
        assert!(is_refused(generator.next_id_for(1 << field.bits)));
        assert_eq!(generator.next_id().unwrap_err().kind(), ErrorKind::Config);
    }
}

#[test]
fn after_and_the_last_date_count_the_shards_bits() {
    let dir = tempfile::tempdir().unwrap();
    let layout: Layout = "epoch=2025-01-01,time:42,node:6,@shard:6,sequence:10".parse().unwrap();
    assert_eq!(layout.last_unix_ms(), layout.epoch_ms() + (1 << 41) - 1);
    let soon = from_unix_ms(unix_ms(std::time::SystemTime::now()) as u64 + 300);
    let after = uniflake::max_id_at(soon, Some(&layout)).unwrap();
    let settings =
        Settings::new().layout(&layout).node("random").after(after).state_dir(dir.path());
    let id = IdGenerator::new(&settings).unwrap().next_id_for(0).unwrap();
    assert!(id > after && id < after + (2000 << 22));
}

#[test]
fn dated_ids_read_back_in_every_zone() {
    let rng = &mut Rng::with_seed(3);
    for layout in layouts(rng) {
        for zone in ["UTC", "-03:30", "Europe/Berlin", "Australia/Lord_Howe", "Africa/Monrovia"] {
            let (id, other) = (any_id(rng, &layout), any_id(rng, &layout));
            let [text, other_text] =
                [id, other].map(|id| to_dated(id, zone, Some(&layout)).unwrap());
            let spaced = format!(" {}-{} {}\n", &text[..8], &text[8..14], &text[14..]);
            assert_eq!(from_dated(&spaced, zone, Some(&layout)).unwrap(), id, "{layout} in {zone}");
            assert_eq!(text.cmp(&other_text), id.cmp(&other), "{layout} in {zone}");
            assert!(is_refused(from_dated(&text[1..], zone, Some(&layout))));
        }
    }
}

#[test]
fn dated_ids_tell_the_two_passes_of_a_repeated_hour_apart() {
    let (layout, mut texts) = (Layout::default(), HashSet::new());
    let start_ms = unix_ms(parse_time("2026-10-24T23:30:00Z").unwrap()) as u64;
    for minute in 0..180 {
        let id =
            compose(from_unix_ms(start_ms + minute * 60_000), 1023, 4095, Some(&layout)).unwrap();
        let text = to_dated(id, "Europe/Berlin", Some(&layout)).unwrap();
        assert_eq!(from_dated(&text, "Europe/Berlin", Some(&layout)).unwrap(), id);
        texts.insert(text[..14].to_owned());
    }
    assert_eq!(texts.len(), 120);
    // A time that the change in spring skips, and a second pass through an hour that has only one.
    for text in ["202603290230000000000000", "202606010230000004194304"] {
        assert!(is_refused(from_dated(text, "Europe/Berlin", Some(&layout))));
    }
}

/// Every text that differs from `text` in one character of `alphabet`, or by a swap at these distances.
fn typos(text: &str, alphabet: &str, distances: std::ops::Range<usize>) -> Vec<String> {
    let chars: Vec<char> = text.chars().collect();
    let mut typos = Vec::new();
    for at in 0..chars.len() {
        typos.extend(
            alphabet.chars().map(|other| format!("{}{other}{}", &text[..at], &text[at + 1..])),
        );
        for other in distances.clone().map(|far| at + far).filter(|&other| other < chars.len()) {
            let mut swapped = chars.clone();
            swapped.swap(at, other);
            typos.push(swapped.into_iter().collect());
        }
    }
    typos.retain(|typo| typo != text);
    typos
}

#[test]
fn a_daily_number_reads_back_and_no_typo_does() {
    let rng = &mut Rng::with_seed(4);
    for _ in 0..500 {
        let date = rng.u64(2000..2100) * 10_000 + rng.u64(1..=12) * 100 + rng.u64(1..=28);
        let text = daily_text(date * 1_000_000_000 + (rng.u64(..999_999_999) >> rng.u32(..30)) + 1);
        let digits = text.replace('-', "");
        assert_eq!(DailyCounter::parse(&digits).unwrap(), text);
        assert_eq!(DailyCounter::parse(&text.replace('-', " \u{2013} ")).unwrap(), text);
        assert!(
            typos(&digits, "0123456789", 1..2).iter().all(|it| is_refused(DailyCounter::parse(it)))
        );
    }
}

fn key(rng: &mut Rng) -> Vec<u8> {
    (0..rng.choice([16, 24, 32]).unwrap()).map(|_| rng.u8(..)).collect()
}

#[test]
fn a_public_id_reads_back_after_keys_are_added_and_no_typo_does() {
    let rng = &mut Rng::with_seed(5);
    let keys: Vec<_> = (0..24).map(|_| key(rng)).collect();
    let latest = PublicIds::new("ord", &keys).unwrap();
    let printable: String = (' '..='~').collect();
    for count in 1..=keys.len() {
        let orders = PublicIds::new("ord", &keys[..count]).unwrap();
        for id in [0, i64::MAX as u64, rng.u64(..1 << 63)] {
            let text = orders.encode(id).unwrap();
            assert_eq!([orders.decode(&text).unwrap(), latest.decode(&text).unwrap()], [id; 2]);
            let cut = (0..text.len()).map(|at| format!("{}{}", &text[..at], &text[at + 1..]));
            let mut wrong = typos(&text, &printable, 1..21).into_iter().chain(cut);
            assert_eq!(wrong.find(|typo| !is_refused(latest.decode(typo))), None);
            assert!(count == 24 || is_refused(orders.decode(&latest.encode(id).unwrap())));
        }
    }
}

#[test]
fn another_prefix_is_refused_and_another_key_nearly_always() {
    let rng = &mut Rng::with_seed(6);
    let keys = [key(rng)];
    let [orders, users] = ["ord", "usr"].map(|prefix| PublicIds::new(prefix, &keys).unwrap());
    let others = PublicIds::new("ord", &[key(rng)]).unwrap();
    let mut accepted = 0;
    for _ in 0..40_960 {
        let text = orders.encode(rng.u64(..1 << 63)).unwrap();
        assert!(
            is_refused(users.decode(&text))
                && is_refused(users.decode(&text.replacen("ord", "usr", 1)))
        );
        accepted += u32::from(others.decode(&text).is_ok());
    }
    assert!((2..=20).contains(&accepted), "10 are expected, not {accepted}");
}

/// Follows the manual's description, with `fpe`'s own arithmetic on big numbers.
#[test]
fn a_public_id_is_written_as_the_manual_says() {
    let rng = &mut Rng::with_seed(7);
    for _ in 0..200 {
        let (key, id): ([u8; 16], u64) = (std::array::from_fn(|_| rng.u8(..)), rng.u64(..1 << 63));
        let plain: Vec<u16> = (0..75).rev().map(|at| (u128::from(id) >> at) as u16 & 1).collect();
        let ff1 = FF1::<Aes128>::new(&key, 2).unwrap();
        let bits = Vec::from(ff1.encrypt(b"\x01ord", &FlexibleNumeralString::from(plain)).unwrap());
        let mut symbols = vec![0];
        symbols.extend(bits.chunks(5).map(|five| five.iter().fold(0, |sum, bit| sum * 2 + bit)));
        let prefix = b"ord".iter().flat_map(|&byte| [u16::from(byte) / 32, u16::from(byte) % 32]);
        let times_x = |value: u16| if value < 16 { value * 2 } else { (value * 2) ^ 37 };
        symbols.push(prefix.chain(symbols.clone()).fold(0, |sum, value| times_x(sum ^ value)));
        let body: String = symbols.iter().map(|&at| &SYMBOLS[at.into()..=at.into()]).collect();
        assert_eq!(
            PublicIds::new("ord", &[key]).unwrap().encode(id).unwrap(),
            format!("ord_{body}")
        );
    }
}
