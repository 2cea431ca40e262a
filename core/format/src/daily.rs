//! A daily counter's numbers: `YYMMDD`, the day's count, and a check digit.
//!
//! The store keeps one integer: the date as `YYYYMMDD`, then nine digits of the count.

use jiff::civil::Date;

use super::text::{digits, typed_digits};
use crate::error::{Result, error, quoted};

/// What the date is multiplied by in the store's integer.
pub const DAY: u64 = 1_000_000_000;

/// The quasigroup from H. Michael Damm's dissertation (Marburg, 2004). A walk through it ends
/// elsewhere if one digit is wrong, or two neighbours are swapped.
const DAMM: [&[u8; 10]; 10] = [
    b"0317598642",
    b"7092154863",
    b"4206871359",
    b"1750983426",
    b"6123045978",
    b"3674209581",
    b"5869720134",
    b"8945362017",
    b"9438617205",
    b"2581436790",
];

/// The store's integer before the day's first number.
pub fn start_of(date: Date) -> u64 {
    (date.year() as u64 * 10_000 + date.month() as u64 * 100 + date.day() as u64) * DAY
}

/// The text for one of the store's integers.
pub fn daily_text(number: u64) -> String {
    let text = format!("{:06}-{:05}-", number / DAY % 1_000_000, number % DAY);
    let step = |state: u8, digit: u8| DAMM[usize::from(state - b'0')][usize::from(digit - b'0')];
    let check = text.bytes().filter(u8::is_ascii_digit).fold(b'0', step);
    format!("{text}{}", char::from(check))
}

/// See `uniflake::DailyCounter::parse`.
pub fn parse(text: &str) -> Result<String> {
    let refuse = |why| error!(InvalidInput, "{} is not a daily number: {why}", quoted(text));
    let Some(given) = typed_digits(text).filter(|given| (12..=16).contains(&given.len())) else {
        return Err(refuse("expected a date, a count and a check digit, as in 261226-00042-3"));
    };
    let part = |from: usize, to: usize| digits(&given[from..to]).unwrap_or(0);
    let count = part(6, given.len() - 1);
    let date = Date::new(2000 + part(0, 2) as i16, part(2, 4) as i8, part(4, 6) as i8);
    let written = date.ok().filter(|_| count > 0).map(|date| daily_text(start_of(date) + count));
    written
        .filter(|written| written.replace('-', "") == given)
        .ok_or_else(|| refuse("a digit is wrong or out of place"))
}
