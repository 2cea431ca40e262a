//! Signs that a column's IDs have lost their last digits. Any one ID may show them by chance.

use std::collections::VecDeque;

use uniflake::Error;

use super::spelling::is_long_number;
use crate::failure::invalid;
use crate::input::{is_digits, unwrapped};

/// A spreadsheet keeps this many digits of a number, and writes 0 for the rest.
const SPREADSHEET_DIGITS: usize = 15;
/// How many long numbers on each side of a cell are examined, to tell whether the column was cut.
pub const NEIGHBOURS: usize = 20;

/// Whether a cell looks as a spreadsheet leaves it. `None` unless it is a long enough number.
pub fn looks_cut(cell: &str) -> Option<bool> {
    let text = unwrapped(cell);
    if !is_digits(text) {
        return (text.contains(['e', 'E']) && is_long_number(text)).then_some(true);
    }
    let tail = text.trim_start_matches('0').get(SPREADSHEET_DIGITS..)?;
    (!tail.is_empty()).then(|| tail.bytes().all(|digit| digit == b'0'))
}

pub fn cut_error(cell: &str) -> Error {
    invalid(format!(
        "{} has only zeros after its fifteenth digit, as a spreadsheet leaves an ID whose last \
         digits it has lost; if it never was in one, give --trust-zeros",
        unwrapped(cell)
    ))
}

/// What [`looks_cut`] said of the last long numbers of a column.
#[derive(Default)]
pub struct Neighbours(VecDeque<bool>);

impl Neighbours {
    pub fn push(&mut self, looks_cut: bool) {
        if self.0.len() == NEIGHBOURS {
            self.0.pop_front();
        }
        self.0.push_back(looks_cut);
    }

    /// Whether so many are sound that the cells below cannot outvote them.
    pub fn are_all_sound(&self) -> bool {
        self.0.len() == NEIGHBOURS && !self.0.contains(&true)
    }

    /// Whether most of these and of those `below` look cut, or there are none to say otherwise.
    pub fn confirm_cut(&self, below: &[bool]) -> bool {
        let all = self.0.len() + below.len();
        all == 0 || self.0.iter().chain(below).filter(|&&is_cut| is_cut).count() * 2 > all
    }
}

/// Watches for a column whose every ID has been through a double, and was written out in full.
#[derive(Default)]
pub struct Rounding {
    is_ruled_out: bool,
    /// Different IDs that are too long for every such number to be a double.
    witnesses: Vec<u64>,
    /// The chance that all of those are doubles by accident is about 1 in 2 to this power.
    evidence_bits: u32,
}

impl Rounding {
    pub const NOTE: &str = "every ID is a number that a double can hold, so the column has \
        probably been rounded, as by JavaScript or pandas. The times still hold to a tick, but the \
        IDs and their lowest fields may not. IDs whose sequence is always 0 look the same";

    pub fn observe(&mut self, id: u64) {
        let lost_bits = (u64::BITS - id.leading_zeros()).saturating_sub(f64::MANTISSA_DIGITS);
        if self.is_ruled_out || lost_bits == 0 {
            return;
        }
        // JavaScript writes the fewest digits that name the double, and then zeros.
        let double = id as f64;
        self.is_ruled_out =
            double as u128 != u128::from(id) && double.to_string() != id.to_string();
        if !self.is_likely() && !self.witnesses.contains(&id) {
            self.witnesses.push(id);
            self.evidence_bits += lost_bits;
        }
    }

    pub fn is_likely(&self) -> bool {
        !self.is_ruled_out && self.witnesses.len() >= 3 && self.evidence_bits >= 20
    }
}
