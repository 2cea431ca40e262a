//! Seeded property tests: whatever is written can be read back.

use aes::Aes256;
use fastrand::Rng;
use fpe::ff1::{FF1, FlexibleNumeralString};
use uniflake::{ErrorKind, IdCipher, Layout, from_base32, parse_id, to_base32};

/// Any number of at most `bits` bits, with the edges and short ones well represented.
fn number(rng: &mut Rng, bits: u32) -> u64 {
    let max = u64::MAX >> (64 - bits);
    match rng.u8(..8) {
        0 => 0,
        1 => max,
        2 => rng.u64(..=max) >> rng.u32(..bits),
        _ => rng.u64(..=max),
    }
}

/// Any valid layout: the sequence and up to three parts of a node, in any order.
fn custom_layout(rng: &mut Rng) -> Layout {
    let names = ["sequence", "region", "Rack_2", "n"];
    let mut fields: Vec<_> =
        names[..rng.usize(1..=4)].iter().map(|&name| (name, rng.u32(1..=12))).collect();
    rng.shuffle(&mut fields);
    let low_bits: u32 = fields.iter().map(|field| field.1).sum();
    let tick_ms = rng.choice([1, 1, 10, 1000, 7, 60_000u64]).unwrap();
    let most_bits = (64 - low_bits).min(51 - tick_ms.ilog2());
    fields.insert(0, ("time", if rng.bool() { most_bits } else { rng.u32(1..=most_bits) }));
    Layout::new(number(rng, 41), tick_ms, &fields).unwrap()
}

/// Each preset, each with another epoch, and many custom layouts.
fn layouts(rng: &mut Rng) -> Vec<Layout> {
    let mut layouts: Vec<Layout> = Layout::presets().collect();
    for preset in Layout::presets() {
        layouts.push(format!("{preset},epoch={}", number(rng, 41)).parse().unwrap());
    }
    layouts.extend((0..2000).map(|_| custom_layout(rng)));
    layouts
}

#[test]
fn fields_put_together_by_hand_are_decoded() {
    let rng = &mut Rng::with_seed(1);
    for layout in layouts(rng) {
        for _ in 0..50 {
            let (mut id, mut node, mut values) = (0, 0, Vec::new());
            for field in layout.fields() {
                let value = number(rng, field.bits);
                id = id << field.bits | value;
                if !["time", "sequence"].contains(&&*field.name) {
                    node = node << field.bits | value;
                }
                values.push((&*field.name, value));
            }
            assert_eq!(
                layout.decode(id).is_ok(),
                id >= layout.first_timed_id(),
                "{id} in {layout}"
            );
            let decoded = layout.decode_any_size(id).unwrap();
            let unix_ms = layout.epoch_ms() + values[0].1 * layout.tick_ms();
            assert_eq!((decoded.unix_ms(), decoded.node()), (unix_ms, node), "{id} in {layout}");
            assert_eq!(decoded.fields().collect::<Vec<_>>(), values[1..], "{id} in {layout}");
            assert!(values.contains(&("sequence", decoded.sequence())), "{id} in {layout}");
        }
        if let Some(too_wide) = 1u64.checked_shl(layout.bits()) {
            assert_eq!(layout.decode(too_wide).unwrap_err().kind(), ErrorKind::InvalidInput);
        }
    }
}

#[test]
fn the_bounds_of_a_time_hold_exactly_its_tick() {
    let rng = &mut Rng::with_seed(2);
    for layout in layouts(rng) {
        let (first_ms, last_ms) = (layout.epoch_ms(), layout.last_unix_ms());
        let time_of = |id| layout.decode_any_size(id).unwrap().unix_ms();
        for unix_ms in [first_ms, rng.u64(first_ms..=last_ms), last_ms] {
            let time = uniflake::internal::from_unix_ms(unix_ms);
            // Windows holds no time after the year 30828.
            let unix_ms =
                if cfg!(windows) { uniflake::internal::unix_ms(time) as u64 } else { unix_ms };
            let min = uniflake::min_id_at(time, Some(&layout)).unwrap();
            let max = uniflake::max_id_at(time, Some(&layout)).unwrap();
            let start_ms = unix_ms - (unix_ms - first_ms) % layout.tick_ms();
            assert_eq!([time_of(min), time_of(max)], [start_ms; 2], "{unix_ms} in {layout}");
            assert_eq!(max - min + 1, layout.node_count() * layout.ids_per_tick());
            assert!(max <= i64::MAX as u64, "{unix_ms} in {layout}");
        }
        for outside_ms in [first_ms as i64 - 1, last_ms as i64 + 1] {
            assert!(layout.id_range_at(outside_ms).is_err(), "{outside_ms} in {layout}");
        }
    }
}

#[test]
fn a_layouts_text_reads_back() {
    for layout in layouts(&mut Rng::with_seed(3)) {
        let fields = layout.fields().iter().map(|field| format!("{}:{}", field.name, field.bits));
        let fields = fields.collect::<Vec<_>>().join(" ");
        let spelled = format!(" {fields}, tick={} epoch={}\n", layout.tick_ms(), layout.epoch_ms());
        for text in [layout.to_string(), spelled] {
            assert_eq!(text.parse::<Layout>().unwrap(), layout, "{text}");
        }
    }
}

#[test]
fn a_nodes_parts_read_back_as_its_number() {
    let rng = &mut Rng::with_seed(4);
    for layout in layouts(rng).iter().filter(|layout| layout.node_count() > 1) {
        let decoded = layout.decode_any_size(number(rng, layout.bits())).unwrap();
        let parts = decoded.fields().filter(|&(name, _)| name != "sequence");
        let mut parts: Vec<_> = parts.map(|(name, value)| format!("{name}={value}")).collect();
        rng.shuffle(&mut parts);
        assert_eq!(layout.parse_node(&parts.join(",")).unwrap(), decoded.node(), "{layout}");
        assert!(layout.parse_node(&layout.node_count().to_string()).is_err(), "{layout}");
    }
}

#[test]
fn both_text_forms_read_back_and_base32_sorts() {
    let rng = &mut Rng::with_seed(5);
    for _ in 0..50_000 {
        let (id, other) = (number(rng, 64), number(rng, 64));
        let text = to_base32(id);
        let misread = text.to_uppercase().replace('0', "O").replacen('1', "l", 1).replace('1', "I");
        assert_eq!(parse_id(&id.to_string()).unwrap(), id);
        assert_eq!([from_base32(&text).unwrap(), from_base32(&misread).unwrap()], [id; 2]);
        assert_eq!(text.cmp(&to_base32(other)), id.cmp(&other));
    }
}

#[test]
fn the_cipher_reads_back_at_every_width_and_key_size() {
    let rng = &mut Rng::with_seed(6);
    for bits in 20..=64 {
        for key_bytes in [16, 24, 32] {
            let key: Vec<u8> = (0..key_bytes).map(|_| rng.u8(..)).collect();
            let tweak: Vec<u8> = (0..number(rng, 8)).map(|_| rng.u8(..)).collect();
            let cipher = IdCipher::new(&key, &tweak, bits).unwrap();
            for id in (0..100).map(|_| number(rng, bits)) {
                let public = cipher.encrypt(id).unwrap();
                assert!(u128::from(public) < 1 << bits);
                assert_eq!(cipher.decrypt(public).unwrap(), id, "{bits} bits");
            }
            assert!(1u64.checked_shl(bits).is_none_or(|wide| cipher.encrypt(wide).is_err()));
        }
    }
}

/// The cipher does its own arithmetic on the halves. This one is `fpe`'s, on big numbers.
#[test]
fn the_cipher_is_ff1_over_the_bits_of_the_id() {
    let rng = &mut Rng::with_seed(7);
    for bits in 20..=64 {
        let key: [u8; 32] = std::array::from_fn(|_| rng.u8(..));
        let cipher = IdCipher::new(&key, b"orders", bits).unwrap();
        let ff1 = FF1::<Aes256>::new(&key, 2).unwrap();
        let digits = |id: u64| (0..bits).rev().map(|at| (id >> at) as u16 & 1).collect::<Vec<_>>();
        for id in (0..20).map(|_| number(rng, bits)) {
            let expected = ff1.encrypt(b"orders", &FlexibleNumeralString::from(digits(id)));
            assert_eq!(digits(cipher.encrypt(id).unwrap()), Vec::from(expected.unwrap()));
        }
    }
}

#[test]
fn ids_decode_as_their_publishers_state() {
    let decode = |layout: &str, id| layout.parse::<Layout>().unwrap().decode(id).unwrap();
    // From Discord's API reference.
    let discord = decode("discord", 175928847299117063);
    assert_eq!(discord.unix_ms(), 1462015105796);
    assert!(discord.fields().eq([("worker", 1), ("process", 0), ("sequence", 7)]));
    // From the README of vd2org/snowflake.
    let tweet = decode("twitter", 856165981072306191);
    assert_eq!((tweet.unix_ms(), tweet.node(), tweet.sequence()), (1492960851339, 363, 15));
    // From the README of baidu/uid-generator.
    let baidu = decode("baidu", 180363646902239241);
    assert_eq!((baidu.unix_ms(), baidu.node(), baidu.sequence()), (1484799346000, 4, 9));
    // From the README of f4b6a3/tsid-creator.
    assert_eq!(decode("tsid", from_base32("0123456789ABC").unwrap()).unix_ms(), 1586989862458);
}
