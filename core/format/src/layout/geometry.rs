//! A layout reduced to the shifts and masks that drawing and decoding need.

/// Time is the highest field, so IDs compare as their ticks do. The bits below it are the
/// sequence's or the node's.
///
/// A field that each call fills is left out. A stream draws IDs without it, so that one word serves
/// all its values, and [`Self::with_call_value`] then puts it in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the type is internal, and the names say it")]
pub struct Geometry {
    pub epoch_ms: u64,
    pub tick_ms: u64,
    pub time_bits: u32,
    pub time_shift: u32,
    pub sequence_bits: u32,
    pub sequence_shift: u32,
    /// The sequence's bits in their place. The ordinary call is quicker for having this ready.
    pub sequence_mask: u64,
    /// The width of the field that each call fills, or 0 if there is none.
    pub call_bits: u32,
    /// Where that field lies in a finished ID.
    pub call_shift: u32,
}

impl Geometry {
    /// Names the space of IDs in state files and stores. Layouts that differ only in their
    /// fields' names give the same IDs, so they get the same key.
    pub fn key(&self) -> String {
        let key = format!(
            "e{}-k{}-t{}n{}s{}n{}",
            self.epoch_ms,
            self.tick_ms,
            self.time_bits,
            self.node_bits() - self.sequence_shift,
            self.sequence_bits,
            self.sequence_shift
        );
        match self.call_bits {
            0 => key,
            bits => format!("{key}-c{bits}at{}", self.call_shift),
        }
    }

    /// Whether there is a field that each call fills, and `value` fits it.
    #[inline]
    pub fn takes_call_value(&self, value: u64) -> bool {
        self.call_bits != 0 && value >> self.call_bits == 0
    }

    /// The finished ID. The other fields keep their order, so IDs with one value keep theirs.
    #[inline]
    pub fn with_call_value(&self, id: u64, value: u64) -> u64 {
        let below = id & ((1 << self.call_shift) - 1);
        (id - below) << self.call_bits | value << self.call_shift | below
    }

    /// The inverse of [`Self::with_call_value`].
    #[inline]
    pub fn without_call_value(&self, id: u64) -> u64 {
        let below = id & ((1 << self.call_shift) - 1);
        id >> (self.call_shift + self.call_bits) << self.call_shift | below
    }

    /// An ID's tick.
    #[inline]
    pub fn tick_of(&self, id: u64) -> u64 {
        id >> self.time_shift
    }

    /// The tick that a time falls in; 0 before the epoch.
    #[inline]
    pub fn tick_at(&self, unix_ms: u64) -> u64 {
        unix_ms.saturating_sub(self.epoch_ms) / self.tick_ms
    }

    /// When a tick starts.
    #[inline]
    pub fn time_of(&self, tick: u64) -> u64 {
        self.epoch_ms + tick * self.tick_ms
    }

    /// How long it is from this time to the next tick, before the epoch too.
    #[inline]
    pub fn left_of_tick_us(&self, unix_us: u64) -> u64 {
        let (tick_us, shift_ms) =
            (self.tick_ms * 1000, self.tick_ms - self.epoch_ms % self.tick_ms);
        tick_us - (unix_us + shift_ms * 1000) % tick_us
    }

    /// When the tick of a finished ID starts.
    #[inline]
    pub fn unix_ms_of(&self, id: u64) -> u64 {
        self.time_of(id >> (self.time_shift + self.call_bits))
    }

    /// The first tick whose IDs would not fit the layout or a positive signed 64-bit integer.
    #[inline]
    pub fn end_tick(&self) -> u64 {
        1 << self.time_bits.min(63 - self.time_shift - self.call_bits)
    }

    /// The smallest ID of a tick.
    #[inline]
    pub fn first_in(&self, tick: u64) -> u64 {
        tick << self.time_shift
    }

    /// The largest ID of a tick.
    #[inline]
    pub fn last_in(&self, tick: u64) -> u64 {
        self.first_in(tick) | self.low_mask()
    }

    /// The bits below the time.
    #[inline]
    pub fn low_mask(&self) -> u64 {
        (1 << self.time_shift) - 1
    }

    /// The largest sequence number.
    #[inline]
    pub fn max_sequence(&self) -> u64 {
        (1 << self.sequence_bits) - 1
    }

    /// An ID's sequence number.
    #[inline]
    pub fn sequence_of(&self, id: u64) -> u64 {
        id >> self.sequence_shift & self.max_sequence()
    }

    /// The width of all parts of the node together.
    #[inline]
    pub fn node_bits(&self) -> u32 {
        self.time_shift - self.sequence_bits
    }

    /// How many nodes there are.
    pub fn node_count(&self) -> u64 {
        1 << self.node_bits()
    }

    /// The node's bits in their places, and nothing else.
    #[inline]
    pub fn placed_node(&self, id: u64) -> u64 {
        id & self.low_mask() & !self.sequence_mask
    }

    /// The node number: the bits above the sequence, then those below it.
    #[inline]
    pub fn node_of(&self, id: u64) -> u64 {
        let above = (id & self.low_mask()) >> (self.sequence_shift + self.sequence_bits);
        above << self.sequence_shift | id & ((1 << self.sequence_shift) - 1)
    }

    /// The inverse of [`Self::node_of`].
    pub fn place_node(&self, node: u64) -> u64 {
        let above = node >> self.sequence_shift;
        above << (self.sequence_shift + self.sequence_bits)
            | node & ((1 << self.sequence_shift) - 1)
    }
}
