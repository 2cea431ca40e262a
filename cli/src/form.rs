//! The ways to write an ID.

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Form {
    /// A snowflake in digits
    Decimal,
    /// A snowflake in 13 sortable characters
    Base32,
    /// A snowflake in digits that start with its date and time
    Dated,
    /// PHP's uniqid(), 13 characters
    Uniqid,
    /// PHP's uniqid() with more_entropy, 23 characters
    UniqidLong,
    /// A random UUID
    Uuid4,
    /// A UUID that starts with the time
    Uuid7,
    /// MongoDB's ObjectId
    ObjectId,
}

impl Form {
    /// Whether it spells a number that a layout takes apart.
    pub fn is_snowflake(self) -> bool {
        matches!(self, Self::Decimal | Self::Base32 | Self::Dated)
    }
}
