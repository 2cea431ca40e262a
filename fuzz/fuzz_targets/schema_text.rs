//! The readers of dated IDs, daily numbers, public IDs, zones and named parts.

#![no_main]

use std::sync::LazyLock;

use uniflake::{DailyCounter, ErrorKind, Layout, PublicIds, Result, compose, from_dated, to_dated};

static ORDERS: LazyLock<PublicIds> = LazyLock::new(|| PublicIds::new("ord", &[[1; 16]]).unwrap());
static LAYOUTS: LazyLock<[Layout; 2]> = LazyLock::new(|| {
    ["twitter", "epoch=0,tick=7ms,time:42,a:4,@b:6,sequence:12"].map(|text| text.parse().unwrap())
});

fn accepted<T>(result: Result<T>) -> Option<T> {
    let check = |error: &uniflake::Error| {
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(!error.to_string().contains(char::is_control));
    };
    result.inspect_err(check).ok()
}

fn digits(text: &str) -> String {
    text.chars().filter(char::is_ascii_digit).collect()
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(number) = accepted(DailyCounter::parse(text)) {
        assert_eq!(digits(&number), digits(text));
    }
    if let Some(id) = accepted(ORDERS.decode(text)) {
        assert_eq!(ORDERS.encode(id).unwrap(), text);
    }
    accepted(PublicIds::new(text, &[text]));
    for layout in &*LAYOUTS {
        if let Some(id) = accepted(from_dated(text, "Europe/Berlin", Some(layout))) {
            assert_eq!(to_dated(id, "Europe/Berlin", Some(layout)).unwrap(), digits(text));
        }
        let time = layout.decode(1 << 50).unwrap().time();
        if let Some(id) = accepted(compose(time, text, 3, Some(layout))) {
            let parts = layout.decode(id).unwrap();
            assert_eq!((parts.time(), parts.sequence()), (time, 3));
        }
    }
    if let Some(dated) = accepted(to_dated(1 << 60, text, Some(&LAYOUTS[0]))) {
        assert_eq!(from_dated(&dated, text, Some(&LAYOUTS[0])).unwrap(), 1 << 60);
    }
});
