//! A layout's text, then after a `|` a node's. What is accepted must be whole and read back.

#![no_main]

use uniflake::{ErrorKind, Layout};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (text, node) = text.split_once('|').unwrap_or((text, "0"));
    let layout = match text.parse::<Layout>() {
        Ok(layout) => layout,
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::Config);
            return assert!(!error.to_string().contains(char::is_control));
        }
    };
    assert_eq!(layout.to_string().parse::<Layout>().unwrap(), layout);
    assert_eq!(layout.fields().iter().map(|field| field.bits).sum::<u32>(), layout.bits());

    let (_, largest) = layout.id_range_at(layout.last_unix_ms() as i64).unwrap();
    let decoded = layout.decode_any_size(largest).unwrap();
    assert!(largest <= i64::MAX as u64);
    assert_eq!(decoded.unix_ms() + layout.tick_ms() - 1, layout.last_unix_ms());
    assert_eq!(decoded.node() + 1, layout.node_count());
    assert_eq!(decoded.sequence() + 1, layout.ids_per_tick());
    let widest = layout.decode_any_size(u64::MAX >> (64 - layout.bits())).unwrap();
    assert!(widest.unix_ms() < 1 << 53);
    assert!(layout.parse_node(node).ok().is_none_or(|node| node < layout.node_count()));
});
